"""The rules that Weir's BUILD files use."""

load("@conda//:environment.bzl", "PREFIX")

_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wthread-safety",
    "-Werror",
    # Leaving a field at its default is the point of a designated initializer.
    "-Wno-missing-designated-field-initializers",
]

def weir_library(name, copts = [], **kwargs):
    """A cc_library with warnings as errors."""
    native.cc_library(name = name, copts = _WARNINGS + copts, linkstatic = True, **kwargs)

def weir_binary(name, copts = [], **kwargs):
    """A cc_binary with warnings as errors."""
    native.cc_binary(name = name, copts = _WARNINGS + copts, **kwargs)

def weir_test(name, copts = [], **kwargs):
    """A cc_test with warnings as errors.

    Tag it `full` to leave it to `./dev test --full`, or `sanitize` to add it to `./dev sanitize`.
    """
    native.cc_test(name = name, copts = _WARNINGS + copts, **kwargs)

def weir_fuzzer(name, linkopts = [], tags = [], **kwargs):
    """A libFuzzer binary, which `./dev sanitize` finds and runs. Build it with --config=fuzz."""
    weir_binary(
        name = name,
        testonly = True,
        linkopts = ["-fsanitize=fuzzer"] + linkopts,
        tags = ["fuzzer", "manual"] + tags,
        **kwargs
    )

def weir_proto_library(name, src, deps = [], grpc = False, **kwargs):
    """A C++ library of the messages in one .proto file: `x.proto` gives `x.pb.h`.

    Args:
      name: The library's name.
      src: The .proto file. Its imports are rooted at the checkout.
      deps: The weir_proto_library of each file that it imports.
      grpc: Whether to make its services too, as `x.grpc.pb.h`.
      **kwargs: Common attributes, such as visibility.
    """
    stems = [src.removesuffix(".proto") + ".pb"]
    command = [PREFIX + "/bin/protoc", "-I.", "-I%s/include" % PREFIX, "--cpp_out=$(GENDIR)"]
    if grpc:
        stems.append(src.removesuffix(".proto") + ".grpc.pb")
        command.append("--plugin=protoc-gen-grpc=%s/bin/grpc_cpp_plugin" % PREFIX)
        command.append("--grpc_out=$(GENDIR)")

    native.filegroup(
        name = name + "_schemas",
        srcs = [src] + [str(native.package_relative_label(dep)) + "_schemas" for dep in deps],
        **kwargs
    )
    _generated_library(
        name = name,
        schemas = [src, name + "_schemas"],
        command = command + ["$(location %s)" % src],
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        deps = deps + ["@conda//:grpc" if grpc else "@conda//:protobuf"],
        **kwargs
    )

def weir_capnp_library(name, src, **kwargs):
    """A C++ library of one Cap'n Proto schema: `x.capnp` gives `x.capnp.h`."""
    _generated_library(
        name = name,
        schemas = [src],
        command = [
            PREFIX + "/bin/capnp compile",
            "--no-standard-import -I%s/include" % PREFIX,
            "-o%s/bin/capnpc-c++:$(GENDIR)" % PREFIX,
            "$(location %s)" % src,
        ],
        srcs = [src + ".c++"],
        hdrs = [src + ".h"],
        deps = ["@conda//:capnp"],
        **kwargs
    )

def weir_parser_library(name, grammar, lexer, srcs, **kwargs):
    """A C++ library of a Bison grammar and a Flex lexer. `x.y` gives `x.h`, which `srcs` include.

    A conflict in the grammar is an error.

    Args:
      name: The library's name.
      grammar: The Bison file.
      lexer: The Flex file.
      srcs: Sources that include the generated headers.
      **kwargs: As for weir_library.
    """
    stem = grammar.removesuffix(".y")
    generated = [stem + ".cc", stem + ".h", lexer.removesuffix(".l") + ".cc"]
    bison = "bison -Wall -Werror -o $(location {0}) --header=$(location {1}) $(location {3})"
    flex = "flex -o $(location {2}) $(location {4})"
    native.genrule(
        name = name + "_generate",
        srcs = [grammar, lexer],
        outs = generated,
        cmd = "export M4=%s/bin/m4; " % PREFIX + " && ".join([
            PREFIX + "/bin/" + command.format(*(generated + [grammar, lexer]))
            for command in [bison, flex]
        ]),
    )
    weir_library(
        name = name,
        srcs = srcs + generated,
        copts = ["-Wno-unused"],
        **kwargs
    )

def _generated_library(name, schemas, command, srcs, hdrs, deps, **kwargs):
    native.genrule(
        name = name + "_generate",
        srcs = schemas,
        outs = srcs + hdrs,
        cmd = " ".join(command),
        **kwargs
    )
    native.cc_library(name = name, srcs = srcs, hdrs = hdrs, deps = deps, linkstatic = True, **kwargs)
