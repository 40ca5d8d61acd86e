"""An aspect that runs clang-format and clang-tidy as cached actions, one for each file."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@conda//:environment.bzl", "PREFIX")

def _check(ctx, tool, file, arguments, inputs):
    """Runs `tool` on `file`, and returns a file that exists if it passed."""
    passed = ctx.actions.declare_file("_lint/%s/%s.%s" % (ctx.label.name, file.short_path, tool))
    ctx.actions.run_shell(
        # clang-tidy counts suppressed warnings aloud, so show a tool's output only if it fails.
        command = 'passed=$1; shift; "$@" >"$passed" 2>&1 || { cat "$passed"; exit 1; }',
        arguments = [passed.path, "%s/bin/%s" % (PREFIX, tool), file.path] + arguments,
        inputs = depset([file], transitive = [inputs]),
        outputs = [passed],
        mnemonic = "Lint",
        progress_message = "Checking %s with %s" % (file.short_path, tool),
    )
    return passed

def _compiler_flags(ctx, context):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        unsupported_features = ctx.disabled_features,
    )
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = ACTION_NAMES.cpp_compile,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.rule.attr.copts,
            include_directories = context.includes,
            quote_include_directories = context.quote_includes,
            system_include_directories = context.system_includes,
            preprocessor_defines = depset(ctx.rule.attr.local_defines, transitive = [context.defines]),
        ),
    )

def _lint_impl(target, ctx):
    if not ctx.rule.kind.startswith("cc_") or CcInfo not in target:
        return []
    files = [
        file
        for attribute in ["srcs", "hdrs", "textual_hdrs"]
        for file in getattr(ctx.rule.files, attribute, [])
        if file.is_source
    ]
    context = cc_common.merge_compilation_contexts(compilation_contexts = [
        dep[CcInfo].compilation_context
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
    ])

    # Compiler warnings are the build's to report.
    tidy_arguments = ["--quiet", "--", "-w"] + _compiler_flags(ctx, context)
    tidy_inputs = depset(ctx.files._tidy_config, transitive = [context.headers])
    format_inputs = depset(ctx.files._format_config)
    passed = []
    for file in depset(files).to_list():
        passed.append(_check(ctx, "clang-format", file, ["--dry-run", "--Werror"], format_inputs))

        # clang-tidy sees a header through the sources that include it.
        if file.extension == "cc":
            passed.append(_check(ctx, "clang-tidy", file, tidy_arguments, tidy_inputs))
    return [OutputGroupInfo(lint = depset(passed))]

lint = aspect(
    implementation = _lint_impl,
    attrs = {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_format_config": attr.label(default = "//:.clang-format", allow_single_file = True),
        "_tidy_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
