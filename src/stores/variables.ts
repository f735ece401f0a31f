/** The environment variables that tell where agents keep their files. The timer carries them, since cron sets none. */
export const STORE_VARIABLES = [
  'APPDATA',
  'CODEX_HOME',
  'HERMES_DATA_DIR_SUFFIX',
  'HERMES_HOME',
  'HERMES_MANAGED_DIR',
  'LOCALAPPDATA',
  'OPENCLAW_HOME',
  'OPENCLAW_STATE_DIR',
  'OPENHUMAN_WORKSPACE',
  'VTCODE_HOME',
  'VT_SESSION_DIR',
  'XDG_STATE_HOME',
];
