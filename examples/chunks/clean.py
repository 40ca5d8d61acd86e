"""A module step: splits the readings, a chunk at a time."""

import weir

module: weir.Module = globals()["module"]  # Weir has set it. This line is for linters.

hottest = module.config().parameters["hottest"]
counts = {"kept": 0, "rejected": 0}

for chunk in module.input("readings").chunks():
    is_sound = chunk["celsius"] <= hottest
    for port, rows in {"kept": chunk[is_sound], "rejected": chunk[~is_sound]}.items():
        module.output(port).write(rows)
        counts[port] += len(rows)

module.output("counts").write(counts)
