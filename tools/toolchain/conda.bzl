"""Makes the @conda repository from the environment that ./dev installs.

Tools and third-party headers are used by absolute path and are not inputs of actions. That is
sound because the environment's path holds a digest of environment.yml.
"""

def _conda_repository_impl(ctx):
    prefix = ctx.getenv("WEIR_TOOLCHAIN")
    if not prefix:
        fail("WEIR_TOOLCHAIN is not set. Run Bazel as `./dev bazel`.")

    files = [file.basename for file in ctx.path(prefix + "/lib").readdir()]
    absl = [
        file.removeprefix("lib").removesuffix(".so")
        for file in sorted(files)
        if file.startswith("libabsl_") and file.endswith(".so")
    ]
    ctx.file("environment.bzl", "PREFIX = %r\nABSL_LIBRARIES = %r\n" % (prefix, absl))
    ctx.symlink(ctx.attr._build_file, "BUILD.bazel")

conda_repository = repository_rule(
    implementation = _conda_repository_impl,
    attrs = {"_build_file": attr.label(default = ":conda.BUILD")},
)
