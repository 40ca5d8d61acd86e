# The programs that these tests install on first use.
channels:
  - conda-forge
dependencies:
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - etcd=3.4.16
  - curl=8
