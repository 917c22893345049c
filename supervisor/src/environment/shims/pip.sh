#!/bin/sh
# It follows the lane's venv on PATH, so it runs only while that has no pip.
venv=${VIRTUAL_ENV:-.venv}
echo "error: this lane has no pip in $venv, and another pip would install outside the lane" >&2
echo "hint: make the lane's own with: python3 -m venv '$venv'" >&2
exit 1
