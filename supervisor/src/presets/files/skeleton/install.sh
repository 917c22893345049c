#!/usr/bin/env bash
set -euo pipefail

# Runs in each new lane, and again after a reset. Install dependencies here, into the lane's own folders.
