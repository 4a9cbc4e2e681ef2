"""MONAI Label's web application, closed to other sites, which could otherwise read the scans."""

import json

from monailabel.app import app, origins
from monailabel.config import settings
from starlette.middleware.trustedhost import TrustedHostMiddleware

# Its own setting for this stops the server from starting.
origins[:] = json.loads(settings.MONAI_LABEL_APP_CONF["origins"])
app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
