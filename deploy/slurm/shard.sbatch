#!/bin/sh
# Usage: sbatch --array=INDEXES shard.sbatch SHARDS DIRECTORY HAYRAKE-ARGUMENT...
# Counts one shard into DIRECTORY/shard-INDEX.json. The file appears whole or not at all, so a retry is safe.
#SBATCH --job-name=hayrake-shard
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

max_retries=3
index=$SLURM_ARRAY_TASK_ID
shards=$1
directory=$2
shift 2

# Slurm kills what is left of a job once this shell has ended. The trap makes it wait while hayrake saves its counts.
trap 'exit 143' TERM

echo "Shard $index of $shards on $SLURMD_NODENAME, retry ${SLURM_RESTART_COUNT:-0}"
# Where Slurm does not bind a job to its CPUs, hayrake would take all of the node's.
hayrake --threads "$SLURM_CPUS_ON_NODE" --shard "$index/$shards" --format json \
    --output "$directory/shard-$index.json" "$@"
status=$?

# 1 is a result that is not complete, as with a damaged file. A retry would give the same; the merge reports it.
[ "$status" -gt 1 ] || exit 0

# Slurm retries by itself after a node's failure or a preemption, but not after a signal to the program.
if [ "$status" -gt 128 ] && [ "${SLURM_RESTART_COUNT:-0}" -lt "$max_retries" ]; then
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$index"
fi
exit "$status"
