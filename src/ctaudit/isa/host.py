"""The CPU that this machine has."""

from ctaudit.isa.base import Cpu
from ctaudit.isa.x86.abi import SYSTEM_V
from ctaudit.isa.x86.instruction_set import X86

HOST = Cpu(X86(), SYSTEM_V)
