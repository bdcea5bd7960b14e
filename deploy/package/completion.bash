# shellcheck shell=bash
eval "$(mayflyctl completion bash)"
