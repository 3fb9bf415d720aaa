"""Starting Ray so that it neither listens to the network nor reaches out to it."""

import logging
import os
from unittest.mock import patch

import ray
from ray._private import ray_constants

# Ray asks cloud providers' metadata servers where it runs, even with usage statistics off. A proxy
# that is no address stops plain HTTP before any connection; model hubs use HTTPS.
_NO_HTTP = {"http_proxy": "off://", "no_proxy": "127.0.0.1,localhost"}


def connect(address: str | None) -> bool:
    """Use the Ray that runs already, join the one at `address`, or start one. Say if it is ours."""
    if ray.is_initialized():
        if address is not None:
            raise ValueError("Ray is connected already; leave out address, or call ray.shutdown()")
        return False
    logging.getLogger("ray.data").setLevel(logging.ERROR)  # it reports every scan
    if address is not None:
        ray.init(address, logging_level=logging.WARNING)
        return True
    # This is Ray's switch for a cluster of one machine. Its own process has read it on import.
    alone = {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, alone | _NO_HTTP),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.WARNING)
    return True
