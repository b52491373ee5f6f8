@echo off
rem Makes .venv, or brings it up to date with pyproject.toml. Takes the extras, as in [dev].
setlocal
cd /d "%~dp0.."
if not defined PYTHON set PYTHON=python
if not exist .venv\Scripts\pip.exe "%PYTHON%" -m venv .venv
if not exist .venv\Scripts\pip.exe exit /b 1
.venv\Scripts\python.exe -c "import filecmp, os, sys; sys.exit(not any(os.path.exists(stamp) and filecmp.cmp('pyproject.toml', stamp) for stamp in sys.argv[1:]))" ".venv\installed%~1" ".venv\installed[dev]"
if not errorlevel 1 exit /b 0
echo Installing azero into .venv ... 1>&2
.venv\Scripts\python.exe -m pip install --quiet --editable ".%~1" 1>&2
if errorlevel 1 exit /b 1
copy /y pyproject.toml ".venv\installed%~1" >nul
