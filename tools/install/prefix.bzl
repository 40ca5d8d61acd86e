"""A rule that lays out an installation of Weir as one folder."""

load("@conda//:environment.bzl", "PREFIX")

def _install_prefix_impl(ctx):
    libraries = cc_common.merge_cc_infos(cc_infos = [lib[CcInfo] for lib in ctx.attr.libraries])
    objects = []
    link_flags = []
    for linker_input in libraries.linking_context.linker_inputs.to_list():
        link_flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            if library.alwayslink:
                fail("%s is alwayslink, but a job that links libweir.a gets only the objects " %
                     linker_input.owner + "that it refers to. Call into the library instead.")
            objects += library.objects

    headers = libraries.compilation_context.headers.to_list()
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, json.encode({
        "binaries": [binary.path for binary in ctx.files.binaries],
        "defines": libraries.compilation_context.defines.to_list(),
        "headers": {header.short_path: header.path for header in headers},
        "link_flags": link_flags,
        "objects": [object.path for object in objects],
        "public_folders": ctx.attr.public_folders,
        "toolchain": PREFIX,
        "version_header": ctx.file._version.path,
    }))

    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = PREFIX + "/bin/python",
        arguments = [ctx.file._assemble.path, manifest.path, folder.path],
        inputs = [ctx.file._assemble, ctx.file._version, manifest] + ctx.files._templates +
                 ctx.files.binaries + headers + objects,
        outputs = [folder],
        mnemonic = "InstallPrefix",
        # Copying is quicker than the disk cache, and takes no room there.
        execution_requirements = {"no-cache": ""},
    )
    return [DefaultInfo(files = depset([folder, manifest]))]

install_prefix = rule(
    implementation = _install_prefix_impl,
    attrs = {
        "binaries": attr.label_list(doc = "The programs of bin/."),
        "libraries": attr.label_list(
            doc = "These and all that they depend on make up libweir.a.",
            providers = [CcInfo],
        ),
        "public_folders": attr.string_list(
            doc = "The libraries' headers in these folders are installed, with all they include.",
        ),
        "_assemble": attr.label(default = ":assemble.py", allow_single_file = True),
        "_templates": attr.label(default = ":templates"),
        "_version": attr.label(default = "//engine/version:version.h", allow_single_file = True),
    },
)
