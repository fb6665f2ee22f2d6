"""`python -m elm.run`: the GSO-ELM study, on pooled rows with the federated study's splits."""

from conf.settings import ElmRun
from reporting.command import run_study_command

if __name__ == "__main__":
    run_study_command("elm", ElmRun, "elm.study")
