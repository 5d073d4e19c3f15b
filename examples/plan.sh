#!/usr/bin/env bash
# Research, a plan, three implementations and a review.
# Each task of plan.json gets the answers of those that it comes after.
de-run --tasks "$(dirname "$0")/plan.json" --wait && de-run apply tax coupon receipt
