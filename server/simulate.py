"""`python -m server.simulate`: the federated study on simulated sites."""

from conf.settings import Simulate
from reporting.command import run_study_command

if __name__ == "__main__":
    run_study_command("simulate", Simulate, "server.simulation.run")
