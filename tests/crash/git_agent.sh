# One call of an agent that commits, branches and stashes on its way to the files of agent.sh: `sh git_agent.sh N`.
# The calls can be begun again from the first, wherever they were cut off.
set -e
own=$(git for-each-ref --format='%(refname:short)' "refs/heads/outlast/$OUTLAST_JOB-*")
test "$1" != 1 || git switch --force-create side
sh "$(dirname "$0")/agent.sh" "$1"
git add --all
if test "$1" = 2; then
    git stash
    git switch --force-create "$own"
    git stash pop --index
else
    git commit --allow-empty --message "Call $1"
fi
