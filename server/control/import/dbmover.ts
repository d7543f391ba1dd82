import { itemsOf, type Setting, type Settings, unquoted } from './settings-file';

/** Where a source database is, as far as dbmover.cfg says. */
export interface SourcePlace {
  host?: string;
  port?: string;
  database?: string;
  user?: string;
}

interface CapiConnection {
  setting: Setting;
  name: string;
  type: string;
  keys: Map<string, string>;
}

const SOURCE_TYPES: Record<string, string[]> = {
  oracle: ['ORAD', 'ORCL'],
  postgres: ['PG'],
  mysql: ['MYSQL'],
  sqlserver: ['MSQL'],
  db2: ['UDB'],
};

const same = (a: string | undefined, b: string) => a?.toLowerCase() === b.toLowerCase();

/** The statements of every dbmover.cfg. Loggers and Publishers look up what they name in it. */
export class Dbmover {
  readonly #connections: CapiConnection[];

  constructor(readonly settings: Settings) {
    settings.settle('not-needed', [
      ['LISTENER NODE SVCNODE CMDNODE', 'Tailrace connects to the database itself, and takes commands by CLI and API.'],
      ['CAPT_PATH CAPT_XTRA DMX_DIR LOGPATH', 'Registrations, maps, the CDCT and logs are kept under TAILRACE_HOME.'],
      ['CAPI_CONN_NAME CAPI_SRC_DFLT', 'Each group names its own connection.'],
      ['ORACLEID', 'No Logger file names its collection.'],
      [
        'APPBUFSIZE APPBUFSIZEDYN MAXTASKS POLLTIME COMPRESS TIMEOUTS NRDB_WRITE_CHAR_NULL_FILL',
        "It tunes PowerExchange's own network and buffers.",
      ],
      [
        'COLON DECPOINT NEGSIGN PIPE DEFAULTCHAR DEFAULTDATE DATERANGE CODEPAGE EXT_CP_SUPPT ICU* ORACLECODEPAGE DB2CODEPAGE',
        'Values are carried exactly, as UTF-8, and none is replaced by a default.',
      ],
      ['CONSOLE_TRACE MSGPREFIX* TRACE TRACING STATS PRE861_COMPAT', "It concerns PowerExchange's own messages."],
      ['ORACLE_UNHANDLED_NUMASCHAR', 'Numbers keep every digit.'],
      ['SSL* ENCRYPT*', "It protects PowerExchange's own network. TLS to a database is set in its URL."],
      ['SECURITY', 'Tailrace has its own users and roles.'],
    ]);
    this.#connections = settings.all('CAPI_CONNECTION').map(connectionOf);
    for (const { setting, type } of this.#connections) {
      if (type === 'CAPX') setting.notNeeded('A publisher reads the log files of its group.');
      else if (type === 'UOWC') setting.notNeeded('Tailrace always delivers whole UOWs, in commit order.');
      else if (Object.values(SOURCE_TYPES).flat().includes(type)) setting.notNeeded('No Logger file uses it.');
      else setting.notSupported('Tailrace has no source of this type.');
    }
  }

  /** `override` is the Logger's CONN_OVR. */
  placeOf(scheme: string, instance: string, connection: string, override?: string): SourcePlace {
    const ofType = this.#connections.filter(({ type }) => SOURCE_TYPES[scheme]!.includes(type));
    const ofInstance = ofType.filter(({ keys }) => !keys.has('ORACOLL') || same(keys.get('ORACOLL'), instance));
    const defaults = [
      ...this.settings.all('CAPI_SRC_DFLT').map((setting) => itemsOf(setting).at(-1)),
      this.settings.all('CAPI_CONN_NAME').at(-1)?.value,
    ];
    const named = [override, ...defaults].flatMap((name) => ofInstance.filter((capi) => same(name, capi.name)));
    const capi = named[0] ?? (ofInstance.length === 1 ? ofInstance[0] : undefined);
    if (!capi) for (const { setting } of ofInstance) setting.notSupported('Nothing says which of several is in use.');
    capi?.setting.carried(`connections.${connection}. Its tuning keys are left out.`);

    const [host, port] = capi?.keys.get('SERVER')?.split(/\s*[,:]\s*/) ?? [];
    const place: SourcePlace = {
      host: host && /^[\w.-]+$/.test(host) ? host : undefined,
      port: port && /^\d+$/.test(port) ? port : undefined,
      database: capi?.keys.get('DATABASE'),
      user: capi?.keys.get('USERID'),
    };
    const oracleId = this.settings.all('ORACLEID').find((setting) => same(itemsOf(setting)[0], instance));
    if (scheme !== 'oracle' || !oracleId) return place;
    oracleId.carried(`The service name in connections.${connection}.`);
    return { ...place, database: itemsOf(oracleId)[1] };
  }

  /** The instance whose Logger files a CAPX connection reads. */
  instanceRead(connectionName: string): string | undefined {
    return this.#connections.find(({ name }) => same(name, connectionName))?.keys.get('DFLTINST');
  }
}

function connectionOf(setting: Setting): CapiConnection {
  const keys = new Map<string, string>();
  let last = '';
  for (const item of itemsOf(setting)) {
    const at = item.indexOf('=');
    // The port of `SERVER=host,port` is an item of its own.
    if (at < 0 && last === 'SERVER') keys.set(last, `${keys.get(last)},${item}`);
    last = item.slice(0, Math.max(at, 0)).trim().toUpperCase();
    if (at > 0) keys.set(last, unquoted(item.slice(at + 1).trim()));
  }
  const [name, type] = [keys.get('NAME'), keys.get('TYPE')];
  if (!name || !type) throw setting.refusal('(NAME=name,TYPE=(type,...))');
  return { setting, name, type: type.toUpperCase(), keys };
}
