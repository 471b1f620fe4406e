"""The flags that move a run to a Ray cluster."""

import functools
import inspect
from dataclasses import dataclass
from typing import Annotated

from tooltriage import Router
from tooltriage.cli.flags import Command, option, with_flags
from tooltriage.cli.model_options import without_none
from tooltriage.cli.options import RouterOptions
from tooltriage.core.errors import InputError
from tooltriage.evaluation.cluster import Cluster

_ray = functools.partial(option, "Cluster")


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    ray: Annotated[str | None, _ray("Run on this Ray cluster: HOST:PORT, or auto.", metavar="ADDRESS")] = None
    ray_workers: Annotated[int | None, _ray("Routers to run; one a machine by default.", min=1)] = None
    ray_cpus: Annotated[float | None, _ray("CPUs for each worker; 1 by default.", min=0.01)] = None
    ray_gpus: Annotated[float | None, _ray("GPUs for each worker; none by default.", min=0)] = None

    def place(self, options: RouterOptions) -> Router | Cluster:
        """The router itself, or the cluster whose workers will each build it."""
        sizes = without_none({"workers": self.ray_workers, "cpus": self.ray_cpus, "gpus": self.ray_gpus})
        for name, size in sizes.items():
            if self.ray is None:
                raise InputError(f"--ray-{name} goes with --ray ADDRESS.")
            if name != "workers" and not (size < 1 or size.is_integer()):
                raise InputError(f"--ray-{name} must be a whole number, or a fraction below 1.")
        return (
            options.build() if self.ray is None else Cluster(address=self.ray, build=options.build, **sizes)
        )


def with_cluster_flags(command: Command) -> Command:
    """Show typer these flags in place of a command's `cluster` parameter."""
    return with_flags(
        command, "cluster", ClusterOptions, inspect.signature(ClusterOptions).parameters.values()
    )
