"""The order of Weir's layers, as visibility."""

# buildifier: disable=unnamed-macro
def layers(folders, always):
    """Declares `NAME_and_above` for each folder: the packages that may depend on it.

    Args:
      folders: From the top layer down.
      always: Packages that may use any layer.
    """
    packages = list(always)
    for folder in folders:
        packages.append("//%s/..." % folder)
        native.package_group(name = folder.split("/")[-1] + "_and_above", packages = list(packages))
