# make           the program, at build/hullwright, and the libraries
# make demo      converts and draws the examples
# make test      the C tests, then the Python tests
# make bench     compares speed and quality with other tools, on the files or folders in ASSETS
# make install   under PREFIX
# make docs      rewrites docs/options.md from the option tables
#
# Each installs the Debian packages that it lacks. Set PYTHON to use an environment other than .venv.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
ASSETS ?= examples
PYTHON ?= .venv/bin/python

BUILD_PACKAGES = g++ cmake ninja-build pkg-config libassimp-dev libdraco-dev libexpat1-dev \
	libjansson-dev libjpeg-dev liblz4-dev libmeshoptimizer-dev libminizip-dev libpcre2-dev \
	libpng-dev libssl-dev libstb-dev rapidjson-dev zlib1g-dev
TEST_PACKAGES = libcmocka-dev locales chromium xvfb xauth libgl1 libgl1-mesa-dri libglx-mesa0 libegl1 \
	libxcursor1 libxinerama1 libxi6 libxrandr2

# A virtual environment is made only when it is the one in use.
ENVIRONMENT = $(if $(filter .venv/%,$(PYTHON)),.venv/installed)
WITH_BUILD = HULLWRIGHT_BUILD="$(abspath $(BUILD))"
CONFIGURE = cmake -S . -B $(BUILD) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja) \
	--log-level=WARNING -DCMAKE_INSTALL_PREFIX="$(PREFIX)" $(CMAKE_FLAGS)

.PHONY: all demo test bench install docs clean
.NOTPARALLEL:

all:
	@sh cmake/install-packages.sh $(BUILD_PACKAGES)
	@$(CONFIGURE)
	@cmake --build $(BUILD) --parallel $(JOBS) --target products

demo: all
	$(BUILD)/hullwright convert examples/mug.obj -o $(BUILD)/demo/mug/mug.xml --scene-xml
	$(BUILD)/hullwright render examples/mug.obj -o $(BUILD)/demo/mug.png --vis-mode both
	$(BUILD)/hullwright inspect examples/cabinet.usda
	$(BUILD)/hullwright convert examples/cabinet.usda -o $(BUILD)/demo/cabinet/cabinet.xml --scene-xml
	$(BUILD)/hullwright render examples/cabinet.usda -o $(BUILD)/demo/cabinet.png --vis-mode both
	@echo "Each picture has visual geometry on the left and collision geometry on the right."
	@echo "With MuJoCo installed: python -m mujoco.viewer --mjcf $(BUILD)/demo/cabinet/scene.xml"

test: $(ENVIRONMENT)
	@sh cmake/install-packages.sh $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(CONFIGURE) -DHULLWRIGHT_TESTS=ON
	@cmake --build $(BUILD) --parallel $(JOBS)
	cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure
	$(WITH_BUILD) $(PYTHON) -m pytest $(PYTEST_FLAGS)

bench: all $(ENVIRONMENT)
	@sh cmake/install-packages.sh libgl1
	$(PYTHON) -m pip install --quiet -r bench/requirements.txt
	$(WITH_BUILD) $(PYTHON) bench/run.py $(ASSETS)

install: all
	cmake --install $(BUILD)

docs: all
	$(BUILD)/hullwright help options > docs/options.md

clean:
	rm -rf $(BUILD)

.venv/installed: tests/requirements.txt
	@python3 -c "import ensurepip" 2> /dev/null || sh cmake/install-packages.sh python3-venv
	python3 -m venv .venv
	.venv/bin/python -m pip install --quiet -r $<
	@touch $@
