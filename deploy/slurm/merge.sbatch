#!/bin/sh
# Usage: sbatch merge.sbatch DIRECTORY
# Merges the shards' results into DIRECTORY/result.json. The job's exit status is hayrake's.
#SBATCH --job-name=hayrake-merge
#SBATCH --ntasks=1
#SBATCH --requeue
set -eu

cd -- "$1"
# An earlier merge's result must not pass for this one's.
rm -f result.json
exec hayrake --format json --output result.json --merge shard-*.json
