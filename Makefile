# Everything that is built or downloaded goes to the cache, so the checkout stays clean.
export REFIT_CACHE ?= $(HOME)/.cache/refit-k8s
PYTHON ?= python3
NAME ?= default
PARTS ?= scale kubeconfig pacing page interfaces hosts fleet node apart finalize

# Each set of locked tools has a folder of its own, which is named for the lock's content.
LOCKED = $(REFIT_CACHE)/$(1)-$(shell cksum < tools/locks/$(1).txt | cut -d' ' -f1)
INSTALL = install --quiet --no-deps --requirement tools/locks/$(1).txt
VENV := $(call LOCKED,dev)
WORK ?= $(REFIT_CACHE)/work-$(shell pwd | cksum | cut -d' ' -f1)
# Ansible's tools want the collection at a path of this shape.
COLLECTION := $(WORK)/ansible_collections/refit/k8s

export PATH := $(VENV)/bin:$(PATH):/usr/sbin:/sbin
export ANSIBLE_COLLECTIONS_PATH := $(WORK)
export PYTHONPATH := $(COLLECTION)
export PYTHONPYCACHEPREFIX := $(REFIT_CACHE)/pycache
# With the prefix, this would have every process compile the standard library anew.
unexport PYTHONDONTWRITEBYTECODE
export LC_ALL := C.UTF-8
# ansible-core imports a deprecated part of cryptography, and would say so on every start.
export PYTHONWARNINGS := ignore:DSA is deprecated
IN_COPY := cd $(COLLECTION) &&
# Each worker has a control plane of its own.
ON_ALL_CORES := pytest --durations=5 --numprocesses=auto --maxprocesses=4 --dist=worksteal
LAB := $(IN_COPY) python -m lab
# With the cluster that the scenario NAME states. Any other lab is two QEMU guests, so the demo waits for no kernel.
SCENARIO_LAB = $(IN_COPY) REFIT_LAB_SCENARIO=$(NAME) python -m lab run
# The scenario `upgrade` starts with the last release, 0.2.0. Nothing else needs git's history.
RELEASE_COMMIT := 6304b10
export REFIT_RELEASE := $(REFIT_CACHE)/refit-k8s-$(RELEASE_COMMIT)
# The lowest versions that users may have. Only this ansible-core reaches Python 3.6.
export REFIT_OLD_CORE := $(call LOCKED,oldest)
OTHER_SCENARIOS := $(filter-out default,$(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))

ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif
.PHONY: test test-all bench binaries scenario demo lab example lab-can-run check no-lab meanwhile short lock lint sanity galaxy unit integration sweep oldest newest browser docs changelog picture collection

ifeq ($(shell id -u),0)
test: lab-can-run no-lab binaries scenario

test-all: test oldest newest browser
	set -e; for name in $(OTHER_SCENARIOS); do $(MAKE) scenario NAME=$$name; done
	$(LAB) run python -m lab demo

# On the two nodes that the scenario `resume` states.
BENCH = $(if $(2),$(IN_COPY) REFIT_LAB_SCENARIO=$(1) python -m lab run python -m tools.benchmarks $(2))
bench: collection
	$(call BENCH,resume,$(PARTS))

binaries: collection
	$(LAB) run pytest tests/binaries

scenario: collection $(if $(filter upgrade,$(NAME)),$(REFIT_RELEASE)/ready) $(if $(filter el,$(NAME)),$(REFIT_OLD_CORE)/ready)
	$(SCENARIO_LAB) molecule --base-config molecule/shared/config.yml test --scenario-name $(NAME)

demo: collection
	$(LAB) run python -m lab demo

# A shell beside a running cluster, with the inventory and kubectl set up. Leaving it ends the lab.
lab: collection
	$(SCENARIO_LAB) sh -c 'python -m lab up && exec bash'

# Records examples/snapshot.json anew. It has to follow the facts that the checks read.
example: collection
	$(LAB) run sh -c 'python -m lab up && ansible-playbook refit.k8s.assess -e refit_report_dir=$(WORK)/example </dev/null'
	python -m json.tool --indent 1 $(WORK)/example/snapshot.json examples/snapshot.json

lab-can-run: collection
	$(LAB) check
else
test test-all bench binaries scenario demo lab example:
	@sudo -v || { echo 'The VM lab cannot run: it needs root, and sudo does not give it. "make no-lab" runs everything that needs no lab.' >&2; exit 1; }
	sudo -H $(MAKE) $@ NAME=$(NAME) PARTS='$(PARTS)' $(if $(REFIT_LAB_CONTAINERD),REFIT_LAB_CONTAINERD=$(REFIT_LAB_CONTAINERD))
endif

check: collection
	$(MAKE) --old-file=collection lint short

# The integration tests often wait, and the other checks take the time that they leave.
no-lab: collection
	$(MAKE) SIDE_BY_SIDE=1 --jobs=2 --output-sync --old-file=collection integration meanwhile

meanwhile: collection
	nice -n 19 $(MAKE) --old-file=collection lint unit sanity galaxy

lint: collection
	$(IN_COPY) ruff check . && ruff format --check . && mypy --cache-dir $(WORK)/mypy plugins lab tools && lint-imports --no-cache && ansible-lint --offline </dev/null

# ansible-test keeps its environments under HOME. It gets one of its own, with the user's pip settings.
SANITY_HOME := $(REFIT_CACHE)/sanity-home
sanity: collection
	@install -D tools/get_pip.py $(SANITY_HOME)/.ansible/test/cache/get_pip_24_2.py && ln -sfn $(HOME)/.config $(SANITY_HOME)/.config
	$(IN_COPY) HOME=$(SANITY_HOME) ansible-test sanity --local --python $$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])') </dev/null

# These tools pin other versions of ansible-core and ansible-lint, so they have an environment of their own.
GALAXY_TOOLS := $(call LOCKED,galaxy)
galaxy changelog: export PATH := $(GALAXY_TOOLS)/bin:$(PATH)
galaxy: collection $(GALAXY_TOOLS)/ready
	$(IN_COPY) antsibull-changelog lint && antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
	$(IN_COPY) antsibull-docs lint-collection-docs --plugin-docs --validate-collection-refs self . </dev/null
	rm -rf $(WORK)/galaxy && $(IN_COPY) ansible-galaxy collection build --output-path $(WORK)/galaxy </dev/null
	cd $(WORK)/galaxy && python -m galaxy_importer.main refit-k8s-*.tar.gz </dev/null

# Moves the fragments into the changelog, under the version in galaxy.yml.
changelog: $(GALAXY_TOOLS)/ready
	antsibull-changelog release

$(GALAXY_TOOLS)/ready: | $(VENV)/ready
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip $(call INSTALL,galaxy)
	@touch $@

# The loader's test needs the collection awx.awx, which is a small part of the package ansible.
export AWX_COLLECTION := $(REFIT_CACHE)/awx-from-ansible-12.3.0
integration oldest newest: $(AWX_COLLECTION)/ready
$(AWX_COLLECTION)/ready: | $(VENV)/ready
	$(VENV)/bin/pip download --quiet --no-deps --dest $(@D) ansible==12.3.0
	cd $(@D) && $(VENV)/bin/python -c 'import glob, zipfile; z = zipfile.ZipFile(*glob.glob("*.whl")); z.extractall(members=[n for n in z.namelist() if n.startswith("ansible_collections/awx/")])'
	@rm $(@D)/*.whl && touch $@

unit integration: collection
	$(IN_COPY) $(ON_ALL_CORES) tests/$@

# The unit tests, and the integration tests that are marked `short`.
short: collection
	$(IN_COPY) $(ON_ALL_CORES) tests/integration tests/unit -m short

sweep: collection
	$(IN_COPY) $(ON_ALL_CORES) tests/integration/sweep --case="$$CASE"

# Playwright is large, so only these two targets and the benchmark `page` install it.
PLAYWRIGHT := $(VENV)/playwright-$(shell cksum < tests/browser/requirements.txt | cut -d' ' -f1)
browser picture bench: export PYTHONPATH := $(COLLECTION):$(PLAYWRIGHT)
ifeq ($(shell id -u),0)
bench: $(if $(filter page,$(PARTS)),$(PLAYWRIGHT)/ready)
endif

browser: collection $(PLAYWRIGHT)/ready
	$(IN_COPY) pytest --durations=5 tests/browser

picture: collection $(PLAYWRIGHT)/ready
	$(IN_COPY) python -m tools.picture $(CURDIR)/docs/report.png

$(PLAYWRIGHT)/ready: | $(VENV)/ready
	@command -v chromium >/dev/null || test -n "$$REFIT_BROWSER" || \
		$(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends chromium fonts-liberation'
	$(VENV)/bin/pip install --quiet --upgrade --target $(PLAYWRIGHT) --requirement tests/browser/requirements.txt
	@touch $@

docs: $(VENV)/ready
	$(VENV)/bin/python -m tools.findings_page > docs/findings.md
	$(VENV)/bin/python -m tools.variables_page > docs/variables.md
	$(VENV)/bin/python -m tools.role_specs

# The integration tests with the lowest versions of ansible-core and the libraries, and with modules on Python 3.6.
oldest: collection $(REFIT_OLD_CORE)/ready
	$(IN_COPY) PATH=$(REFIT_OLD_CORE)/bin:$$PATH PYTHONPATH=$(REFIT_OLD_CORE):$$PYTHONPATH $(ON_ALL_CORES) tests/integration

$(REFIT_OLD_CORE)/ready: | $(VENV)/ready
	$(VENV)/bin/pip $(call INSTALL,oldest) --upgrade --target $(@D)
	@touch $@

# The same under the newest ansible-core, which needs a newer Python than the other tests do.
NEW_CORE := $(REFIT_CACHE)/ansible-core-newest
newest: collection
	$(IN_COPY) test -d $(NEW_CORE) || "$$(python -c 'from lab.binaries import newer_python; print(newer_python())')" -m venv $(NEW_CORE)
	$(NEW_CORE)/bin/pip install --quiet --upgrade ansible-core --requirement requirements-dev.txt
	$(IN_COPY) PATH=$(NEW_CORE)/bin:$$PATH && ansible --version </dev/null && $(ON_ALL_CORES) tests/integration

# Moves every locked tool to its newest version.
COMPILE := uv pip compile --quiet --upgrade --universal --python-version=3.11 --fork-strategy=fewest --no-annotate --custom-compile-command='make lock'
lock: $(VENV)/ready
	$(COMPILE) requirements-dev.txt --output-file=tools/locks/dev.txt
	$(COMPILE) tools/requirements-galaxy.txt --output-file=tools/locks/galaxy.txt
	$(COMPILE) tools/requirements-oldest.txt --output-file=tools/locks/oldest.txt --resolution=lowest-direct

collection: $(VENV)/ready
	@rm -rf $(COLLECTION) && mkdir -p $(COLLECTION)
	@tar -c --exclude=.git --exclude=__pycache__ --exclude='.*_cache' --exclude=.ansible --exclude=refit-report . | tar -x --no-same-owner -C $(COLLECTION)

$(REFIT_RELEASE)/ready: | $(VENV)/ready
	@git cat-file -e '$(RELEASE_COMMIT)^{commit}' || { echo 'The scenario upgrade needs a clone with the commit $(RELEASE_COMMIT).' >&2; exit 1; }
	@rm -rf $(@D) && mkdir -p $(@D)
	git archive --prefix=ansible_collections/refit/k8s/ --output=$(@D)/release.tar $(RELEASE_COMMIT)
	@tar -x --no-same-owner -f $(@D)/release.tar -C $(@D) && rm $(@D)/release.tar
	@touch $@

$(VENV)/ready:
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null && command -v git >/dev/null || \
		$(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes python3-venv git'
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The tests need Python 3.11 or later. Name one with PYTHON=...")'
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/pip $(call INSTALL,dev)
	@touch $@
