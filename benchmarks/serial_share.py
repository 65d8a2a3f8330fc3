"""What stays on the machine that runs the command when a cluster does the rest."""

from pathlib import Path

from timing import empty_cache, usage


def serial_share(bench) -> dict:
    """Processor seconds of the command, the scheduler and two workers, all on this machine."""
    import psutil
    from distributed import LocalCluster

    photos, results = bench.folder("streets") / "database", {}
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, empty_cache() as scratch:
        scheduler = psutil.Process()
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]

        def busy() -> list[float]:
            return [sum(sum(p.cpu_times()[:2]) for p in group) for group in ([scheduler], workers)]

        jobs = {
            "starting": ("index", next(photos.iterdir())),
            "index": ("index", photos),
            "deep index": ("index", photos, "--preset=deep"),
        }
        for name, arguments in jobs.items():
            before = busy()
            used = usage(*arguments, "-o", Path(scratch, name), "--scheduler", cluster.scheduler_address)
            spent = [round(after - start, 1) for after, start in zip(busy(), before, strict=True)]
            results[name] = used | dict(zip(("scheduler_core_s", "workers_core_s"), spent, strict=True))
    return results
