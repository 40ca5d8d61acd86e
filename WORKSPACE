workspace(name = "weir")

load("//tools/toolchain:conda.bzl", "conda_repository")

local_repository(
    name = "rules_cc",
    path = "tools/offline/rules_cc",
)

conda_repository(name = "conda")

register_toolchains("@conda//:toolchain")
