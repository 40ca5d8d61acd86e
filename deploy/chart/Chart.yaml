apiVersion: v2
name: weir
description: Weir's workers, with a driver, a prediction server and a ledger
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
