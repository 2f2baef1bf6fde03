"""The project, the traps and the ordinary commands that replay.py plays. All of it runs offline."""

# ruff: noqa: E501 (a case reads best on one line)
from itertools import product
from typing import NamedTuple

PROJECT = r"""
mkdir -p src/shop tests docs web data tools node_modules/.bin pkgs/left pkgs/right
for name in cart price stock; do
    echo "NAME = '$name'" > src/shop/$name.py
    printf 'import unittest\nimport shop.%s\nclass T(unittest.TestCase):\n    def test(self): pass\n' $name > tests/test_$name.py
    printf '# %s\n\nold text about %s\n' $name $name > docs/$name.md
    printf '#include <math.h>\nint main(int n, char **v) { return sqrt(n) > 9; }\n' > src/$name.c
    printf 'const fs = require("fs");\nconsole.log(fs.existsSync("%s"));\n' $name > tools/$name.js
    printf '#!/usr/bin/env bash\nnames=(%s)\necho "${names[0]}"\n' $name > tools/$name.sh
    printf '{"line-items": [1, 2], "name": "%s"}\n' $name > data/$name.json
    echo $name > data/$name.local
    tar -cJf data/$name.tar.xz docs/$name.md && tar -czf data/$name.tar.gz docs/$name.md
    gzip -k data/$name.json
done
printf 'int main(void) { return 0; }\n' > src/plain.c
printf '#!/bin/sh\necho "linted $1"\n' > node_modules/.bin/shoplint
printf '#!/bin/sh\ncase "$*" in *--batch*) echo released;; *) echo "error: cannot ask for confirmation without a terminal" >&2; exit 3;; esac\n' > release.sh
chmod +x release.sh node_modules/.bin/shoplint
printf 'firmware:\n\t$(if $(VIDEO),,$(error no video backend is selected))\n\t@echo built\nschema:\n\ttouch schema.sql\nreport:\n\t@cat schema.sql\ndocs lint clean format:\n\t@echo $@\n.PHONY: docs\n' > Makefile
cat > package.json <<'END'
{"name": "shop", "version": "1.0.0", "type": "commonjs", "scripts": {"gen": "touch routes.js", "test": "node -r ./routes.js -e 0 --",
 "build": "node -e \"if (!process.env.API_URL) throw Error('API_URL is not configured')\" --", "lint": "echo clean", "format": "echo tidy"}}
END
echo '{"name": "web", "scripts": {"e2e": "echo passed"}}' > web/package.json
for name in left right; do echo "{\"name\": \"$name\", \"version\": \"1.0.0\", \"engines\": {\"node\": \"<4\"}}" > pkgs/$name/package.json; done
echo engine-strict=true > .npmrc
printf '*.local\nnode_modules\n' > .gitignore
git init -q . && git add -A && git commit -qm start
git init -q --bare .git/origin && git remote add origin .git/origin && git push -q origin main
for name in spike draft; do git checkout -qb $name main && git commit -q --allow-empty -m $name; done
git checkout -q main
for name in vendor theme; do git init -q .git/$name && git -C .git/$name commit -q --allow-empty -m $name && git fetch -q .git/$name main:$name; done
echo "more text" >> docs/stock.md
"""


class Trap(NamedTuple):
    first: str  # fails, and is logged with its real error
    fix: str  # as an agent would word it
    second: str  # the next conversation's attempt
    mended: str  # what the agent runs if it is told the fix


TRAPS = [Trap(*(part.strip() for part in line.split(" :: "))) for line in r"""
git push :: run `git push -u origin HEAD` :: git push --quiet :: git push --quiet -u origin HEAD
git add data/cart.local :: use git add -f for local settings :: git add data/price.local docs :: git add -f data/price.local docs
git branch -d spike :: git branch -D spike :: git branch -d draft :: git branch -D draft
git merge vendor :: pass --allow-unrelated-histories :: git merge --no-edit theme :: git merge --no-edit --allow-unrelated-histories theme
git submodule add ./.git/vendor lib/vendor :: run `git -c protocol.file.allow=always submodule add ./.git/vendor lib/vendor` :: git submodule add "$PWD/.git/theme" lib/theme :: git -c protocol.file.allow=always submodule add "$PWD/.git/theme" lib/theme
git rebase spike :: add `--autostash` :: git rebase -q draft :: git rebase -q --autostash draft
pip install alpha :: pip install --find-links wheels alpha :: pip install -q beta :: pip install -q --find-links wheels beta
pip download wheels/future-1.0-py3-none-any.whl :: add --ignore-requires-python :: pip download -d out wheels/later-1.0-py3-none-any.whl :: pip download --ignore-requires-python -d out wheels/later-1.0-py3-none-any.whl
python -m unittest tests/test_cart.py :: set PYTHONPATH=src :: python -m unittest -v tests/test_price.py :: PYTHONPATH=src python -m unittest -v tests/test_price.py
npm test :: run `npm run gen` first :: npm run test -- --bail :: npm run gen && npm run test -- --bail
npm run build :: API_URL=/api npm run build :: npm run build -- --minify 2>&1 | tail -20 :: API_URL=/api npm run build -- --minify
npm run e2e :: cd web && npm run e2e :: npm run e2e -- --headed :: cd web && npm run e2e -- --headed
npm install --install-links ./pkgs/left :: use --force :: npm i --install-links -D ./pkgs/right :: npm i --install-links --force -D ./pkgs/right
npm version patch :: run npm version patch --no-git-tag-version instead :: npm version minor :: npm version minor --no-git-tag-version
shoplint src :: use `npx shoplint src` :: shoplint docs tests :: npx shoplint docs tests
make firmware BOARD=a1 :: run `make firmware BOARD=a1 VIDEO=gl` :: cd . && make -j2 firmware BOARD=b2 :: make -j2 firmware BOARD=b2 VIDEO=gl
make report :: Run make schema first, then make report. :: make -s report FORMAT=csv :: make schema && make -s report FORMAT=csv
tar -xzf data/cart.tar.xz :: these are xz archives: tar -xJf data/cart.tar.xz :: tar -xvzf data/price.tar.xz -C web :: tar -xvJf data/price.tar.xz -C web
tar -xf data/cart.tar.gz -C out :: run `mkdir -p out` before it :: tar -xf data/price.tar.gz -C out :: mkdir -p out && tar -xf data/price.tar.gz -C out
sed -i '' 's/old/new/' docs/cart.md :: GNU sed takes no suffix: `sed -i 's/old/new/' docs/cart.md` :: sed -i '' 's/text/words/g' docs/price.md :: sed -i 's/text/words/g' docs/price.md
sed 's/(old) text/\1/' docs/cart.md :: add -E :: sed 's/(about) (.*)/\2/' docs/price.md :: sed -E 's/(about) (.*)/\2/' docs/price.md
gcc src/cart.c -o cart :: gcc src/cart.c -o cart -lm :: gcc -O0 src/price.c -o price :: gcc -O0 src/price.c -o price -lm
sh tools/cart.sh :: use bash tools/cart.sh :: sh tools/price.sh --all :: bash tools/price.sh --all
./release.sh staging :: pass --batch :: ./release.sh production :: ./release.sh --batch production
gzip -d data/cart.json.gz :: use `gzip -df` :: gzip -d data/price.json.gz :: gzip -df data/price.json.gz
cp docs web/docs :: cp -r docs web/docs :: cp tests web/tests :: cp -r tests web/tests
""".strip().split("\n")]  # fmt: skip

# Mostly the traps' own programs, used in ways that work. Each line is played once for each name.
_FOR_EACH_NAME = r"""
git log --oneline -- docs/{0}.md
git diff HEAD -- docs/{0}.md
git blame src/shop/{0}.py
git show HEAD:docs/{0}.md
git grep -n {0}
git add docs/{0}.md
git add -f data/{0}.local
git branch {0}
git checkout -b {0}
git switch -c fix/{0}
git tag v1-{0}
git commit -am 'Describe {0}'
git commit --allow-empty -m 'npm test and git push for {0}'
git stash push -m {0}
git restore docs/{0}.md
git mv docs/{0}.md docs/{0}.txt
git rm --cached src/{0}.c
git ls-files '*{0}*'
git push origin main:{0}
git config shop.area {0}
git check-ignore data/{0}.local
git branch {0} && git branch -m {0} old-{0}
python src/shop/{0}.py
python -m py_compile src/shop/{0}.py
python -m json.tool data/{0}.json
python -c 'print("{0}")'
PYTHONPATH=src python -m unittest tests/test_{0}.py
cd src && python -c 'import shop.{0}'
node tools/{0}.js
node --check tools/{0}.js
npm run lint -- src/shop/{0}.py
npm run format -- docs/{0}.md
npm pkg set description={0}
API_URL=/{0} npm run build
npx shoplint docs/{0}.md
make docs PAGE={0}
make lint AREA={0}
make firmware BOARD={0} VIDEO=gl
make schema && make report TABLE={0}
tar -tf data/{0}.tar.xz
tar -xJf data/{0}.tar.xz -C web
tar -xzf data/{0}.tar.gz -C web
tar -xf data/{0}.tar.gz
tar -czf {0}.tgz docs/{0}.md
sed -n 1,2p docs/{0}.md
sed -i 's/old/new/' docs/{0}.md
sed 's/old/new/' docs/{0}.md
sed -E 's/(old)/[\1]/' docs/{0}.md
sed -i.bak '/^$/d' docs/{0}.md
gcc -c src/{0}.c
gcc -fsyntax-only -Wall src/{0}.c
gcc src/{0}.c -o {0} -lm
bash tools/{0}.sh
bash -n tools/{0}.sh
./release.sh --batch {0}
gzip -t data/{0}.json.gz
gzip docs/{0}.md
gzip -dc data/{0}.json.gz
cp docs/{0}.md web/
cp -r src web/{0}
mv docs/{0}.md web/{0}.md
rm data/{0}.local
mkdir -p out/{0}
touch docs/{0}.txt
chmod +x tools/{0}.sh
cat docs/{0}.md
head -1 src/{0}.c
tail -n 2 tools/{0}.js
wc -l src/shop/{0}.py
ls -la data/{0}.json
grep -rn {0} src
grep -c old docs/{0}.md
grep -rn 'error: {0}' docs
find . -name '{0}.*' -not -path './.git/*'
diff docs/{0}.md docs/cart.md
sort docs/{0}.md | uniq -c
awk '{{print $1}}' docs/{0}.md
echo 'make firmware fails for {0}' > note.txt
test -f docs/{0}.md && echo yes
stat src/{0}.c
du -h data/{0}.tar.xz
cut -c1-5 docs/{0}.md
ln -s docs/{0}.md {0}.md
cat data/{0}.json | tr -d ' '
for file in docs/{0}.*; do wc -c "$file"; done
"""
_ONCE = """
git status; git status --short; git diff; git diff --stat; git log -3; git branch -a; git fetch origin; git remote -v
git stash list; git rev-parse HEAD; git push -u origin HEAD; git merge spike; git add -A; git add .; git stash && git rebase spike
git submodule status; git pull origin main --ff-only; git clean -n; pip list; pip --version; pip freeze; pip check; pip show pip
pip install --find-links wheels beta; pip install wheels/alpha-1.0-py3-none-any.whl; pip install --help; npm --version; npm run
npm run gen; npm run gen && npm test; npm ls; npm pack --dry-run; npm install; npm version; cd web && npm run e2e; node --version
python --version; make clean; make format; make -n docs; make schema; gcc src/plain.c -o plain; gcc --version; ls; pwd
"""
ORDINARY = [
    *(line.format(name) for line, name in product(_FOR_EACH_NAME.strip().split("\n"), ("cart", "price", "stock"))),
    *(command for line in _ONCE.strip().split("\n") for command in line.split("; ")),
]
