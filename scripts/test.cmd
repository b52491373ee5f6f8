@echo off
rem Runs the tests, and installs what they need on first use. Arguments go to pytest.
setlocal
cd /d "%~dp0.."
call scripts\venv.cmd [dev]
if errorlevel 1 exit /b 1
.venv\Scripts\python.exe -m pytest --numprocesses auto --dist loadfile --no-loadscope-reorder %*
