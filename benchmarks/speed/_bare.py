"""The yardstick of `serving`: one FastAPI route that gives back a curve's answer, from the file that it is given."""

import json
import socket
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI

app, answer = FastAPI(), json.loads(Path(sys.argv[1]).read_text())


@app.get("/influence")
async def influence():
    return answer


with socket.create_server(("127.0.0.1", 0)) as listener:
    print(f"port {listener.getsockname()[1]}.", flush=True)
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])
