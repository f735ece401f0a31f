/** The environment variables that tell where agents keep their files. The timer carries them, since cron sets none. */
export const STORE_VARIABLES = [
  'APPDATA',
  'CLAUDE_CONFIG_DIR',
  'CODEX_HOME',
  'HERMES_DATA_DIR_SUFFIX',
  'HERMES_HOME',
  'HERMES_MANAGED_DIR',
  'LOCALAPPDATA',
  'OPENCLAW_HOME',
  'OPENCLAW_STATE_DIR',
  'OPENHUMAN_WORKSPACE',
  'SESSION_KEEPER_CLAUDE_MANAGED_DIR',
  'VTCODE_HOME',
  'VT_SESSION_DIR',
  'XDG_STATE_HOME',
];
