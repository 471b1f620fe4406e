"""A Ray cluster that listens on loopback only, and contacts nothing else."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

ENVIRONMENT = {
    # Otherwise Ray finds its address by opening a socket to 8.8.8.8, and listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "no_proxy": "127.0.0.1,localhost",
    # Idle workers and metrics only cost time.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_enable_metrics_collection": "0",
    # A slow, busy machine must not pass for a dead one.
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_health_check_failure_threshold": "1000",
    "RAY_worker_register_timeout_seconds": "600",
    "RAY_agent_register_timeout_ms": "600000",
    "RAY_raylet_start_wait_time_s": "600",
    "RAY_gcs_server_request_timeout_seconds": "600",
    "RAY_gcs_rpc_server_connect_timeout_s": "600",
}


@contextmanager
def running_cluster():
    """Gives its address. It ends when its stdin closes, so also when the tests are killed."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:  # Short, for sockets.
        # With this file, Ray does not ask the metadata services which cloud it is in.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        theirs = ("RAY_", "OPENAI_", "TOOLTRIAGE_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        own = {"HOME": home, "RAY_TMPDIR": home, "TOOLTRIAGE_CACHE_DIR": f"{home}/cache"}
        with subprocess.Popen(
            [sys.executable, __file__],
            env=inherited | ENVIRONMENT | own,
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as head:
            address = next(line.split()[1] for line in head.stdout if line.startswith("address "))
            assert address.startswith("127.0.0.1:")
            yield address


def _serve():
    import ray
    from ray._private.node import Node

    # Even without a dashboard, that server would run the usage-statistics module.
    with mock.patch.object(Node, "start_api_server"):
        context = ray.init(
            "local",
            num_cpus=4,
            num_gpus=0,
            resources={"TPU": 0},  # Finding one leads to a metadata request.
            object_store_memory=80 * 2**20,
            include_dashboard=False,
            log_to_driver=False,
        )
    print("address", context.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()


if __name__ == "__main__":
    _serve()
