"""The HTTP route that serves Plotly's script, so that the dashboard works offline."""

from plotly.offline import get_plotlyjs, get_plotlyjs_version
from starlette.responses import Response
from starlette.routing import Route

# The URL is relative and versioned, so it works under any base path and browsers can cache it.
PLOTLY_URL = f"plotly-{get_plotlyjs_version()}.min.js"


def _send_plotly_script(request: object) -> Response:
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(get_plotlyjs(), headers=headers, media_type="text/javascript")


ROUTES = [Route("/{base_path:path}" + PLOTLY_URL, _send_plotly_script)]
