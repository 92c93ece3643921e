"""`python -m flows.ui [PORT]`: MLflow's page, and a link to each profile's leaderboard."""

from tabchameleon.pipeline import api

if __name__ == "__main__":
    api.ui_command()
