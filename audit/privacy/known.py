"""Text that gives nothing away, since it is a library's own choice. Case does not matter."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from audit.base.files import shipped
from audit.base.schema import load_schema

_STABLE_BASELINES = """
A2C ARS CrossQ DDPG DQN HER MaskablePPO PPO QRDQN RecurrentPPO SAC TD3 TQC TRPO
ARSLinearPolicy ARSPolicy ActorCriticCnnPolicy ActorCriticPolicy CnnLstmPolicy CnnPolicy
CrossQPolicy DQNPolicy LinearPolicy MaskableActorCriticCnnPolicy MaskableActorCriticPolicy
MaskableMultiInputActorCriticPolicy MlpLstmPolicy MlpPolicy MultiInputActorCriticPolicy
MultiInputLstmPolicy MultiInputPolicy QRDQNPolicy RecurrentActorCriticCnnPolicy
RecurrentActorCriticPolicy RecurrentMultiInputActorCriticPolicy SACPolicy TD3Policy TQCPolicy
DictReplayBuffer DictRolloutBuffer HerReplayBuffer MaskableDictRolloutBuffer MaskableRolloutBuffer
NStepReplayBuffer RecurrentDictRolloutBuffer RecurrentRolloutBuffer ReplayBuffer RolloutBuffer
CombinedExtractor FlattenExtractor NatureCNN RMSpropTFLike
NormalActionNoise OrnsteinUhlenbeckActionNoise VectorizedActionNoise
ConstantSchedule FloatSchedule LinearSchedule auto step episode future final
"""
_TORCH = """
CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU LogSigmoid LogSoftmax
Mish PReLU RReLU ReLU ReLU6 SELU SiLU Sigmoid Softmax Softmin Softplus Softshrink Softsign Tanh
Tanhshrink leaky_relu ASGD Adadelta Adafactor Adagrad Adam AdamW Adamax LBFGS Muon NAdam RAdam
RMSprop Rprop SGD SparseAdam cpu cuda mps float16 bfloat16 float32 float64 int32 int64 uint8
"""
_GYMNASIUM = (
    "human rgb_array rgb_array_list depth_array ansi 4x4 8x8 rgb ram grayscale dense sparse"
)
_THE_FIELDS = """
none true false nan inf -inf default constant linear cosine exponential mean sum max min mse huber
mlp cnn lstm gru c51 ppg impala rainbow dreamer reinforce eval
train training test valid validation loss losses reward return episodic rollout time charts value
policy actor critic steps entropy score success
"""
_NUMBERED = re.compile(r"|cuda:[0-9]|auto_[0-9.]{1,8}")


def is_known(text: str) -> bool:
    return text.lower() in _known() or bool(_NUMBERED.fullmatch(text))


@cache
def _known() -> frozenset[str]:
    words = [_STABLE_BASELINES, _TORCH, _GYMNASIUM, _THE_FIELDS]
    for pattern in ("agent-*", "*-settings.*", "experiment.*"):
        for path in shipped("schemas").glob(pattern):
            words += _choices(load_schema(path.name.partition(".")[0]))
    return frozenset(" ".join(words).lower().split())


def _choices(schema: Any) -> Iterator[str]:
    """Our own, from every `enum` of a schema."""
    if isinstance(schema, dict):
        yield from (each for each in schema.get("enum", ()) if isinstance(each, str))
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from _choices(inner)
