# One call of the crash harness's agent: `sh agent.sh N`. It is safe to repeat after being cut off anywhere,
# and it leaves a daemon behind, as real commands do.
set -e
mkdir -p "part/$1"
echo "value $1" > "part/$1/value"
echo "last $1" > last
rm -rf "scrap/$(($1 - 1))"
mkdir -p "scrap/$1"
echo scrap > "scrap/$1/file"
python -S -c 'import os, time; os.fork() or (os.setsid(), os.fork() or time.sleep(3600))' > /dev/null 2>&1
sleep 0.05
