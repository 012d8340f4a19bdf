"""Runs a command with PMI_FD closed or reused, and fails if anything is written to that number.

Usage: replace_descriptor.py closed|file|socket-pair|connection COMMAND...
"""

import os
import socket
import subprocess
import sys
import tempfile


def connect_to_listener():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("")
        listener.listen()
        client = socket.socket(socket.AF_UNIX)
        client.connect(listener.getsockname())
        return client, listener.accept()[0]


def run_with_descriptor(descriptor, command):
    number = int(os.environ["PMI_FD"])
    if descriptor != number:
        os.dup2(descriptor, number)
    subprocess.run(command, pass_fds=[number], check=True, timeout=60)


def read_pending_bytes(peer):
    try:
        return peer.recv(4096, socket.MSG_DONTWAIT) or b"a shutdown"
    except BlockingIOError:
        return b""


def main(kind, *command):
    written = b""
    # Keeps the objects below from taking the number of a closed PMI_FD.
    os.dup2(sys.stderr.fileno(), int(os.environ["PMI_FD"]))
    if kind == "closed":
        subprocess.run(command, check=True, timeout=60)
    elif kind == "file":
        with tempfile.TemporaryFile() as file:
            run_with_descriptor(file.fileno(), command)
            file.seek(0)
            written = file.read()
    else:
        own, peer = socket.socketpair() if kind == "socket-pair" else connect_to_listener()
        with own, peer:
            run_with_descriptor(own.fileno(), command)
            written = read_pending_bytes(peer)
    if written:
        sys.exit(f"the {kind} received {written!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
