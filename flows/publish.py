"""`python -m flows.publish [PROFILE]` copies a report to reports/published/, which is kept in git."""

from tabchameleon.pipeline import api

if __name__ == "__main__":
    api.publish_command()
