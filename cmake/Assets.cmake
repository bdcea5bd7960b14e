# The dashboard's files, compiled into the server.
