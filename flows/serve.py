"""`python -m flows.serve [PORT]`: a server, a worker for each pool and the deployments, until stopped."""

from tabchameleon.pipeline import api

if __name__ == "__main__":
    api.serve_command()
