# The agent of the operations on several jobs. It adds a file that is its job's own, or plans three parts that do.
set -e
if grep -q 'split the goal into parts' "$OUTLAST_BRIEF"; then
    outlast propose a A Add
    outlast propose b B Add
    outlast propose c C Add --after a --after b
else
    mkdir -p by
    echo "$OUTLAST_JOB" > "by/$OUTLAST_JOB"
    sleep 3600 > /dev/null 2>&1 &
    sleep 0.1
fi
echo Done.
