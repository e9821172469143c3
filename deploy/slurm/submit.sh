#!/bin/bash
# Submits a scan as a Slurm job array, and the job that merges its results.
set -euo pipefail

usage() {
    cat <<EOF
Usage: ${0##*/} [--SBATCH-OPTION=VALUE...] SHARDS DIRECTORY HAYRAKE-ARGUMENT...

Counts in SHARDS array tasks, and merges their results into DIRECTORY/result.json. DIRECTORY is new or empty,
on storage that all nodes share, and outside what is counted. Prints the id of the merge job.

    ${0##*/} --cpus-per-task=8 16 /shared/errors -e ERROR /shared/logs
    ${0##*/} 16 /shared/paths --where 'status>=500' --by path --top 10 /shared/logs
EOF
}

fail() {
    echo "${0##*/}: $1" >&2
    exit 2
}

one_word="write each sbatch option as one word, such as --cpus-per-task=8"
options=()
wait=()
while [[ ${1-} == -* ]]; do
    case $1 in
    -h | --help) usage && exit 0 ;;
    -W | --wait) wait=(--wait) ;;
    --*=* | -[!-]?*) options+=("$1") ;;
    *)
        # In "-c 8 16", 8 would become SHARDS and 16 the directory.
        [[ ! "${2-} ${3-}" =~ ^[0-9]+\ [0-9]+$ ]] || fail "$one_word"
        options+=("$1")
        ;;
    esac
    shift
done
(($# >= 3)) || { usage >&2 && exit 2; }
shards=$1
directory=$2
shift 2

[[ $shards =~ ^[1-9][0-9]{0,6}$ ]] || fail "SHARDS must be a number from 1 up; $one_word"
command -v hayrake >/dev/null || fail "hayrake is not on the PATH, which the jobs inherit"
mkdir -p -- "$directory"
directory=$(realpath -- "$directory")
# An earlier run's shard could stand in for one that failed.
[[ -z $(ls -A -- "$directory") ]] || fail "the directory for the results is not empty"

here=$(dirname -- "$(realpath -- "$0")")
# Slurm reads % in a log's name as a pattern.
logs=${directory//%/%%}

array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/shard-%a.log" "${options[@]}" \
    "$here/shard.sbatch" "$shards" "$directory" "$@")
array=${array%%;*}
# While the jobs are queued, nothing else shows that the directory is taken.
: >"$directory/merge.log"
echo "The shards are job $array. The result will be $directory/result.json." >&2

# After any end of the shards, so that a shard that failed for good is named by the merge and leaves no job waiting.
exec sbatch --parsable --output="$logs/merge.log" "${options[@]}" "${wait[@]}" \
    --cpus-per-task=1 --dependency="afterany:$array" "$here/merge.sbatch" "$directory"
