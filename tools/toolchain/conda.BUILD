# The BUILD file of @conda: the C++ toolchain, and one target for each prebuilt library.

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load(":environment.bzl", "ABSL_LIBRARIES", "PREFIX")

package(default_visibility = ["//visibility:public"])

# With --as-needed, a binary loads only the parts of Abseil that it uses.
cc_library(
    name = "absl",
    linkopts = ["-l" + library for library in ABSL_LIBRARIES],
)

cc_library(
    name = "arrow",
    linkopts = ["-larrow"],
)

cc_library(
    name = "arrow_compute",
    linkopts = ["-larrow_compute"],
    deps = [":arrow"],
)

cc_library(name = "boost")

cc_library(
    name = "capnp",
    linkopts = [
        "-lcapnp",
        "-lkj",
    ],
)

cc_library(
    name = "grpc",
    linkopts = [
        "-lgrpc++",
        "-lgrpc",
        "-lgpr",
    ],
    deps = [":protobuf"],
)

cc_library(
    name = "gtest",
    srcs = ["@weir//tools/toolchain:status_matchers.cc"],
    linkopts = [
        "-lgmock_main",
        "-lgmock",
        "-lgtest",
    ],
    linkstatic = True,
    deps = [":absl"],
)

cc_library(
    name = "httplib",
    defines = ["CPPHTTPLIB_OPENSSL_SUPPORT"],
    deps = [":openssl"],
)

cc_library(
    name = "hwy",
    defines = ["HWY_SHARED_DEFINE"],
    linkopts = [
        "-lhwy_contrib",
        "-lhwy",
    ],
)

cc_library(
    name = "openssl",
    linkopts = [
        "-lssl",
        "-lcrypto",
    ],
)

cc_library(
    name = "parquet",
    linkopts = ["-lparquet"],
    deps = [":arrow"],
)

cc_library(
    name = "prometheus",
    linkopts = ["-lprometheus-cpp-core"],
)

cc_library(
    name = "protobuf",
    defines = ["PROTOBUF_USE_DLLS"],
    linkopts = [
        "-lprotobuf",
        "-lutf8_validity",
    ],
    deps = [":absl"],
)

cc_library(
    name = "re2",
    linkopts = ["-lre2"],
    deps = [":absl"],
)

cc_library(
    name = "simdjson",
    defines = ["SIMDJSON_THREADS_ENABLED=1"],
    linkopts = ["-lsimdjson"],
)

cc_library(
    name = "sqlite",
    linkopts = ["-lsqlite3"],
)

cc_library(
    name = "utf8proc",
    linkopts = ["-lutf8proc"],
)

cc_library(
    name = "xxhash",
    linkopts = ["-lxxhash"],
)

cc_library(
    name = "yaml",
    linkopts = ["-lyaml-cpp"],
)

cc_library(
    name = "zstd",
    linkopts = ["-lzstd"],
)

# Clang's own configuration file adds the sysroot, and the environment's folders as the system
# include path, library path and run path.
cc_toolchain_config(
    name = "clang_config",
    abi_libc_version = "local",
    abi_version = "local",
    compile_flags = [
        "-O2",
        # The prebuilt Abseil needs this in every mode.
        "-DNDEBUG",
        "-ffunction-sections",
        "-fdata-sections",
        # Lets examples write <weir/weir.h>, as jobs outside the checkout do.
        "-I.",
        "-pthread",
    ],
    compiler = "clang",
    cpu = "k8",
    # Not all of PREFIX: Bazel builds inside it, and would miss changes to Weir's own headers.
    cxx_builtin_include_directories = [
        PREFIX + "/" + folder
        for folder in [
            "include",
            "lib",
            "x86_64-conda-linux-gnu",
        ]
    ],
    cxx_flags = ["-std=c++23"],
    dbg_compile_flags = [
        "-O0",
        "-g",
    ],
    host_system_name = "local",
    link_flags = [
        "--driver-mode=g++",
        "-fuse-ld=lld",
        "-pthread",
        "-Wl,--as-needed",
        "-Wl,--gc-sections",
        "-Wl,--enable-new-dtags",
        "-Wl,--build-id",
        "-Wl,-z,relro,-z,now",
    ],
    supports_start_end_lib = True,
    target_libc = "local",
    target_system_name = "local",
    tool_paths = {
        name: PREFIX + "/bin/" + program
        for name, program in {
            "ar": "ar",
            "cpp": "clang-cpp",
            "gcc": "clang",
            "gcov": "x86_64-conda-linux-gnu-gcov",
            "ld": "ld.lld",
            "llvm-cov": "llvm-cov",
            "nm": "nm",
            "objcopy": "objcopy",
            "objdump": "objdump",
            "strip": "strip",
        }.items()
    },
    toolchain_identifier = "conda-clang",
)

filegroup(name = "no_files")

cc_toolchain(
    name = "clang",
    all_files = ":no_files",
    compiler_files = ":no_files",
    dwp_files = ":no_files",
    linker_files = ":no_files",
    objcopy_files = ":no_files",
    strip_files = ":no_files",
    toolchain_config = ":clang_config",
)

toolchain(
    name = "toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
