/** @type {import('next').NextConfig} */
const config = {
  poweredByHeader: false,
  serverExternalPackages: [
    '@node-rs/argon2',
    '@prisma/adapter-libsql',
    '@prisma/adapter-pg',
    'libsql',
    'pg',
    'pg-copy-streams',
    '@node-rs/crc32',
    'avsc',
    'ibm_db',
    'iconv-lite',
    'kafkajs',
    'lz4-napi',
    'mssql',
    'mysql2',
    'nodemailer',
    'oracledb',
    'prom-client',
    'tedious',
    'zstddec',
  ],
  // `npm test` checks the types of the whole project.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  outputFileTracingRoot: import.meta.dirname,
};

export default config;
