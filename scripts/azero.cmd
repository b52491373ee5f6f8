@echo off
rem Runs azero from this checkout, and installs it on first use.
setlocal
call "%~dp0venv.cmd"
if errorlevel 1 exit /b 1
set AZERO_PROGRAM=scripts\azero
"%~dp0..\.venv\Scripts\python.exe" -P -m azero %*
