"""Turns an AGENT argument into a policy. This is the only place that runs a user's file."""

from pathlib import Path

from game.lab.agent import Agent, load_agent
from game.lab.policies.policy_file import SUFFIX, PolicyFile
from saves.agent_store import AgentStore

type LoadedPolicy = Agent | PolicyFile


def load_policy(store: AgentStore, reference: str) -> LoadedPolicy:
    """`reference` is a name, `NAME:latest`, an agent file or a policy file.

    Pass only what the user named on the command line or in Python. For anything that was listed,
    dropped or found in a directory, call `load_agent`, which never runs code.
    """
    if Path(reference).suffix.lower() == SUFFIX and not store.has_agent(reference):
        return PolicyFile(store.resolve_path(reference))
    return load_agent(store, reference)
