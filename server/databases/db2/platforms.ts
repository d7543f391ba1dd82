import type { Platform } from './connection-url';

/** Each platform's catalogue, as two views with the same columns, and the SQL in which the platforms differ. */
export interface Dialect {
  /** SCHEMA_NAME, TABLE_NAME, ROW_COUNT, CREATED, ALTERED and LOGGED, which is 1 if whole rows are logged. */
  tables: string;
  /** SCHEMA_NAME, TABLE_NAME, COLUMN_NAME, PLACE, TYPE_NAME, TYPE_LENGTH, TYPE_SCALE, CODE_PAGE (0 for bytes), NULLS, KEY_PLACE. */
  columns: string;
  /** SCHEMA_NAME and TABLE_NAME of each row permission and column mask that is enabled. */
  controls: string;
  systemSchemas: RegExp;
  /** Text as UTF-8, in a type of `bytes`. Undefined where it cannot be asked for. */
  asUtf8(column: string, codePage: number, bytes: number): string | undefined;
}

const UTF8 = 1208;

export const DIALECTS: Record<Platform, Dialect> = {
  luw: {
    tables: `SELECT TABSCHEMA AS SCHEMA_NAME, TABNAME AS TABLE_NAME, CARD AS ROW_COUNT, CREATE_TIME AS CREATED,
        ALTER_TIME AS ALTERED, CASE WHEN DATACAPTURE IN ('Y', 'L') THEN 1 ELSE 0 END AS LOGGED
      FROM SYSCAT.TABLES WHERE TYPE = 'T'`,
    columns: `SELECT TABSCHEMA AS SCHEMA_NAME, TABNAME AS TABLE_NAME, COLNAME AS COLUMN_NAME, COLNO AS PLACE,
        TYPENAME AS TYPE_NAME, LENGTH AS TYPE_LENGTH, SCALE AS TYPE_SCALE, CODEPAGE AS CODE_PAGE, NULLS, KEYSEQ AS KEY_PLACE
      FROM SYSCAT.COLUMNS`,
    controls: `SELECT TABSCHEMA AS SCHEMA_NAME, TABNAME AS TABLE_NAME FROM SYSCAT.CONTROLS WHERE ENABLE = 'Y'`,
    systemSchemas: /^(SYS(CAT|FUN|IBM|IBMADM|IBMINTERNAL|IBMTS|PROC|STAT|TOOLS)|NULLID|SQLJ)$/,
    asUtf8: (column, codePage) => (codePage === UTF8 ? column : undefined),
  },
  zos: {
    tables: `SELECT CREATOR AS SCHEMA_NAME, NAME AS TABLE_NAME, CARDF AS ROW_COUNT, CREATEDTS AS CREATED,
        ALTEREDTS AS ALTERED, CASE WHEN DATACAPTURE = 'Y' THEN 1 ELSE 0 END AS LOGGED
      FROM SYSIBM.SYSTABLES WHERE TYPE = 'T'`,
    // A timestamp from before Db2 10 has a scale of 0, and six digits.
    columns: `SELECT TBCREATOR AS SCHEMA_NAME, TBNAME AS TABLE_NAME, NAME AS COLUMN_NAME, COLNO AS PLACE,
        COLTYPE AS TYPE_NAME, LENGTH AS TYPE_LENGTH,
        CASE WHEN COLTYPE = 'TIMESTMP' AND LENGTH = 10 AND SCALE = 0 THEN 6 ELSE SCALE END AS TYPE_SCALE,
        CASE WHEN FOREIGNKEY = 'B' THEN 0 ELSE 1 END AS CODE_PAGE, NULLS, KEYSEQ AS KEY_PLACE
      FROM SYSIBM.SYSCOLUMNS`,
    controls: `SELECT TBSCHEMA AS SCHEMA_NAME, TBNAME AS TABLE_NAME FROM SYSIBM.SYSCONTROLS WHERE ENABLE = 'Y'`,
    systemSchemas: /^(SYS(IBM|IBMADM|IBMTS|PROC|FUN|ACCEL|TOOLS))$/,
    asUtf8: (column, _, bytes) => `CAST(${column} AS VARCHAR(${bytes}) CCSID UNICODE)`,
  },
  ibmi: {
    // Capture registers only a table that is journalled with both images. The catalogue has no time of creation.
    tables: `SELECT t.TABLE_SCHEMA AS SCHEMA_NAME, t.TABLE_NAME, 0 AS ROW_COUNT, '' AS CREATED,
        t.LAST_ALTERED_TIMESTAMP AS ALTERED, 1 AS LOGGED
      FROM QSYS2.SYSTABLES t WHERE t.TABLE_TYPE IN ('T', 'P') AND t.FILE_TYPE = 'D'`,
    columns: `SELECT c.TABLE_SCHEMA AS SCHEMA_NAME, c.TABLE_NAME, c.COLUMN_NAME, c.ORDINAL_POSITION AS PLACE,
        c.DATA_TYPE AS TYPE_NAME, c.LENGTH AS TYPE_LENGTH, COALESCE(c.NUMERIC_SCALE, c.DATETIME_PRECISION, 0) AS TYPE_SCALE,
        CASE WHEN c.CCSID = 65535 THEN 0 ELSE 1 END AS CODE_PAGE, c.IS_NULLABLE AS NULLS,
        (SELECT k.ORDINAL_POSITION FROM QSYS2.SYSKEYCST k
         JOIN QSYS2.SYSCST p ON p.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND p.CONSTRAINT_NAME = k.CONSTRAINT_NAME
         WHERE p.CONSTRAINT_TYPE = 'PRIMARY KEY' AND k.TABLE_SCHEMA = c.TABLE_SCHEMA AND k.TABLE_NAME = c.TABLE_NAME
           AND k.COLUMN_NAME = c.COLUMN_NAME) AS KEY_PLACE
      FROM QSYS2.SYSCOLUMNS c`,
    controls: `SELECT TABLE_SCHEMA AS SCHEMA_NAME, TABLE_NAME FROM QSYS2.SYSCONTROLS WHERE ENABLE = 'Y'`,
    systemSchemas: /^(Q(?!GPL$)|SYS(IBM|IBMADM|PROC|TOOLS)$)/,
    asUtf8: (column, _, bytes) => `CAST(${column} AS VARCHAR(${bytes}) CCSID ${UTF8})`,
  },
};
