"""A stdio server stub: sends its pipes to the test over a Unix socket, and exits with the status it receives."""

import os
import socket
import sys

connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
socket.send_fds(connection, [str(os.getpid()).encode()], [0, 1])
os.close(0)
os.close(1)
os._exit(int(connection.recv(16) or 0))
