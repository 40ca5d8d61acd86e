"""Runs a pod's container as a process: in the image's files, read-only, and as the pod's user."""

import math
import re
import shlex
import shutil
import subprocess
from base64 import b64decode

LARGE_FOLDERS = ["lib64", "opt"]


def contents(source):
    """The bytes of each key of a Secret or a ConfigMap."""
    if source["kind"] == "Secret":
        return {key: b64decode(text) for key, text in source["data"].items()}
    files = {key: b64decode(text) for key, text in source.get("binaryData", {}).items()}
    return files | {key: text.encode() for key, text in source.get("data", {}).items()}


def expand(text, variables):
    """Kubernetes' rule for $(NAME) and $$."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: variables.get(m[1], m[0]) if m[1] else "$", text)


def variables_of(spec, release):
    variables = {}
    for source in spec.get("envFrom", []):
        secret = contents(release.get("secrets", source["secretRef"]["name"]))
        variables |= {name: value.decode() for name, value in secret.items()}
    for entry in spec["env"]:
        match entry:
            case {"value": text}:
                value = expand(text, variables)
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                value = contents(release.get("secrets", name))[key].decode()
            case {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}:
                value = str(
                    math.ceil(float(spec["resources"]["limits"]["cpu"].replace("m", "e-3")))
                )
            case _:
                raise NotImplementedError(entry)
        variables[entry["name"]] = value
    return variables


class Container:
    """Its folder has `log`, and `enter`, a script that runs a command as the container would."""

    def __init__(self, pod, spec, image):
        self.spec = spec
        self.folder = pod.folder / spec["name"]
        self.process = None
        root = self.folder / "root"
        shutil.copytree(
            image.root,
            root,
            symlinks=True,
            ignore=lambda folder, _: LARGE_FOLDERS if folder == str(image.root) else [],
        )
        (root / "etc/resolv.conf").write_text(pod.resolver)
        mounts = [(image.root / name, f"/{name}", True) for name in LARGE_FOLDERS]
        for mount in spec["volumeMounts"]:
            source = pod.volumes[mount["name"]] / mount.get("subPath", "")
            mounts.append((source, mount["mountPath"], mount.get("readOnly", False)))

        lines = [["hostname", pod.name], ["mount", "--bind", root, root]]
        for name in ["dev", "proc"]:
            (root / name).mkdir(exist_ok=True)
            lines.append(["mount", "--rbind", f"/{name}", root / name])
        for source, path, read_only in mounts:
            target = root / path[1:]
            (target if source.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
            target.touch()
            lines.append(["mount", "-o", "bind,ro" if read_only else "bind", source, target])
        assert spec["securityContext"]["readOnlyRootFilesystem"]
        lines.append(["mount", "-o", "remount,bind,ro", root])

        own = variables_of(spec, pod.release)
        self.command = [expand(word, own) for word in spec["command"]]
        user = pod.spec["securityContext"]
        enter = ["exec", "unshare", f"--map-user={user['runAsUser']}", f"--root={root}"]
        enter += [f"--map-group={user['runAsGroup']}", f"--wd={spec.get('workingDir', '/app')}"]
        enter += ["/usr/bin/env", "-i", *image.variables, *(f"{k}={v}" for k, v in own.items())]
        script = "\n".join(shlex.join(map(str, line)) for line in [*lines, enter]) + ' "$@"'
        outer = [*pod.network.prefix, "unshare", "--mount", "--uts", "sh", "-ec", script, "-"]
        (self.folder / "enter").write_text(f'#!/bin/sh\nexec {shlex.join(outer)} "$@"\n')
        (self.folder / "enter").chmod(0o755)

    def start(self):
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [self.folder / "enter", *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        (self.folder / "pid").write_text(str(self.process.pid))

    def log(self):
        return (self.folder / "log").read_text()
