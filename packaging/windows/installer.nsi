; Never run on Windows. build_installer.py defines VERSION, BUNDLE, ICON and OUTPUT.
; It installs for one user, so it needs no administrator.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "Yologate"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Yologate"

!include LogicLib.nsh
!include MUI2.nsh

!define PROGRAM "$INSTDIR\yologate.exe"
!define WINDOWS_KEY "Software\Microsoft\Windows\CurrentVersion"
!define UNINSTALL_KEY "${WINDOWS_KEY}\Uninstall\Yologate"
!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"

!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE Korean
!insertmacro MUI_LANGUAGE SimpChinese

LangString StillRunning ${LANG_ENGLISH} "Yologate is still running. Close it, then try again."
LangString StillRunning ${LANG_KOREAN} "Yologate가 아직 실행 중입니다. 종료한 뒤 다시 시도하세요."
LangString StillRunning ${LANG_SIMPCHINESE} "Yologate 仍在运行。请先退出，然后重试。"
LangString Disconnect ${LANG_ENGLISH} "Take Yologate's hooks out of Claude Code and Codex? They then run unguarded. If the hooks stay, they block those agents until you install Yologate again."
LangString Disconnect ${LANG_KOREAN} "Claude Code와 Codex에서 Yologate의 훅을 제거할까요? 제거하면 보호 없이 실행됩니다. 훅을 남겨 두면 Yologate를 다시 설치할 때까지 해당 에이전트가 차단됩니다."
LangString Disconnect ${LANG_SIMPCHINESE} "要从 Claude Code 和 Codex 中移除 Yologate 的钩子吗？移除后它们将不受保护地运行。如果保留钩子，在你重新安装 Yologate 之前，这些智能体会被拦截。"

!macro Yologate ARGUMENTS
    nsExec::Exec /TIMEOUT=30000 '"${PROGRAM}" ${ARGUMENTS}'
    Pop $0
!macroend

; Only what the installer put there, since /D= can name a folder that holds other things.
!macro RemoveProgram
    ${If} ${FileExists} "${PROGRAM}"
        !insertmacro Yologate quit
        ; Windows deletes no program that is running, and this one takes a moment to end.
        ${For} $1 1 40
            Delete "${PROGRAM}"
            ${IfNot} ${FileExists} "${PROGRAM}"
                ${ExitFor}
            ${EndIf}
            Sleep 250
        ${Next}
        ${If} ${FileExists} "${PROGRAM}"
            Abort "$(StillRunning)"
        ${EndIf}
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    ; Minimised, so that its console does not flash before it is hidden.
    CreateShortcut "$SMPROGRAMS\Yologate.lnk" "${PROGRAM}" "" "${PROGRAM}" 0 SW_SHOWMINIMIZED
    WriteRegStr HKCU "${WINDOWS_KEY}\App Paths\yologate.exe" "" "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Yologate"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" Publisher "The Yologate contributors"
    WriteRegStr HKCU "${UNINSTALL_KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" NoRepair 1
SectionEnd

; Settings and conversations stay.
Section Uninstall
    ${If} ${Cmd} `MessageBox MB_YESNO|MB_ICONQUESTION "$(Disconnect)" /SD IDNO IDYES`
        !insertmacro Yologate "disconnect claude"
        !insertmacro Yologate "disconnect codex"
    ${EndIf}
    !insertmacro RemoveProgram
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Yologate.lnk"
    DeleteRegValue HKCU "${WINDOWS_KEY}\Run" "Yologate"
    DeleteRegKey HKCU "${WINDOWS_KEY}\App Paths\yologate.exe"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
