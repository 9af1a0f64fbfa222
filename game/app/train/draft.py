"""The state of the Train form: what the user has chosen, and the configuration that results."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.agent import Agent, load_agent
from game.lab.training.config import TrainingConfig
from game.lab.training.config.parse import find_field, get_field_values
from game.lab.training.config.resolve import resolve_config
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, RuleSet
from saves.agent_store import AgentStore

INITIAL_AGENT_SETTINGS = "network", "network.hidden_sizes", "learner.loss"  # which it determines
_REFERENCE_ALGORITHM = "ddqn"
_PRESET_OPTIONS = "algorithm", "difficulty", "preset"  # they decide which other options apply
_TARGET_NETWORK_SETTINGS = "learner.tau", "learner.target_update_period"
_LABELS = {
    "n_step": "N-step",
    "rewards.tick": "Each tick",
    "rewards.pipe": "A pipe",
    "rewards.crash": "A crash",
    "network.hidden_sizes": "Layer sizes",
    "learner.replay_capacity": "Replay size",
    "learner.target_update_period": "Update period",
}


class TrainingDraft:
    """Settings go by `Field.name`. `config` holds the values to display; its seed is arbitrary.

    A setter that raises FlappyLabError changes nothing.
    """

    def __init__(self, store: AgentStore, initial_agent_name: str | None = None) -> None:
        """The course defaults to that of the initial agent."""
        self._store = store
        self._choices: dict[str, Any] = {}
        self._custom_rules: CustomRules | None = None
        self._texts: dict[str, str] = {}
        self.initial_agent_name: str | None = None
        self._initial_agent: Agent | None = None
        self.set_initial_agent(initial_agent_name)
        if self._initial_agent:
            self.set_rule_set(self._initial_agent.rule_set)

    @property
    def changed_names(self) -> set[str]:
        return (self._choices.keys() - {"difficulty"}) | self._texts.keys()

    def set_choice(self, name: str, value: object) -> None:
        self._apply_changes(_choices=self._choices | {name: value})

    def set_texts(self, texts: Mapping[str, str]) -> None:
        """`texts` holds what is typed for each setting; empty keeps the default."""
        texts = {name: text for name, text in texts.items() if text.strip()}
        if texts != self._texts:
            self._apply_changes(_texts=texts)

    def set_rule_set(self, rule_set: RuleSet) -> None:
        custom_rules = rule_set if isinstance(rule_set, CustomRules) else None
        choices = self._choices | {"difficulty": "custom" if custom_rules else rule_set}
        self._apply_changes(_choices=choices, _custom_rules=custom_rules)

    def set_initial_agent(self, name: str | None) -> None:
        """The algorithm becomes that agent's."""
        agent = load_agent(self._store, name) if name else None
        choices = {
            key: each for key, each in self._choices.items() if key != "algorithm" or not name
        }
        self._apply_changes(_choices=choices, _initial_agent=agent, initial_agent_name=name)

    def get_value(self, name: str) -> Any:
        """Return None for a setting that `config` does not have."""
        return self._values.get(find_field(name).key)

    def is_applicable(self, name: str) -> bool:
        if name in _TARGET_NETWORK_SETTINGS:
            return self._has_target_network
        if name == "spacing":
            return len(self.config.rules.spacings) > 1
        if name in INITIAL_AGENT_SETTINGS and self._initial_agent:
            return False
        return name == "minutes" or self.get_value(name) is not None

    def create_options(self, name: str) -> TrainingOptions:
        """Raises FlappyLabError if a typed setting is invalid."""
        overrides = self._overrides | self._parse_texts()
        self._resolve_config(overrides)
        return TrainingOptions(
            name,
            initial_agent=self.initial_agent_name,
            custom_rules=self._custom_rules,
            set=overrides,
        )

    def _apply_changes(self, **attributes: object) -> None:
        previous_attributes = vars(self).copy()
        vars(self).update(attributes)
        try:
            self._resolve()
        except FlappyLabError:
            vars(self).update(previous_attributes)
            raise

    def _resolve(self) -> None:
        choices = self._choices
        overrides = {name: choices[name] for name in choices if name in _PRESET_OPTIONS}
        self._display(self._resolve_config(overrides))
        if self.config.preset == "auto":  # or typing a number of steps would change every default
            overrides["preset"] = "auto"
        overrides |= {name: choices[name] for name in choices if self.is_applicable(name)}
        config = self._resolve_config(overrides)
        self.has_hidden_differences = False  # from Double DQN, in fields that no option sets
        if config.algorithm != "q-table":
            # DQN takes Double DQN's defaults, so that the two differ in the algorithm only.
            reference = self._resolve_config(overrides | {"algorithm": _REFERENCE_ALGORITHM})
            if config.learner.epsilon_schedule != reference.learner.epsilon_schedule:
                overrides["exploration"] = reference.learner.epsilon_schedule
                config = self._resolve_config(overrides)
            comparable = replace(config, algorithm=reference.algorithm, seed=reference.seed)
            self.has_hidden_differences = comparable != reference
        self._overrides = overrides
        self._display(config)
        # Not affected by the texts, so that an entry does not vanish while it is typed in.
        self._has_target_network = bool(self.get_value("learner.target_network"))
        with suppress(FlappyLabError):  # unfinished input is reported only by `create_options`
            if typed_overrides := self._parse_texts():
                self._display(self._resolve_config(overrides | typed_overrides))

    def _display(self, config: TrainingConfig) -> None:
        self.config = config
        self._values = get_field_values(config)

    def _resolve_config(self, overrides: dict[str, Any]) -> TrainingConfig:
        return resolve_config(overrides, self._initial_agent, self._custom_rules)

    def _parse_texts(self) -> dict[str, Any]:
        return {
            name: find_field(name).parse(text, get_setting_label(name))
            for name, text in self._texts.items()
            if self.is_applicable(name)
        }


def get_setting_label(name: str) -> str:
    return _LABELS.get(name) or name.rpartition(".")[2].replace("_", " ").capitalize()
