"""Run in a new network namespace: `DESCRIPTOR PORT COMMAND...`.

It brings loopback up, hands a socket that listens on PORT to the test over DESCRIPTOR, and becomes COMMAND.
"""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as test, socket.socket() as listener:
        fcntl.ioctl(listener, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        listener.bind(("127.0.0.1", int(sys.argv[2])))
        listener.listen()
        socket.send_fds(test, [b"."], [listener.fileno()])
    os.execv(sys.argv[3], sys.argv[3:])
