#!/bin/bash
# The image runs this as root, after it has created the database.
set -e
useradd cdc
echo 'cdc:Tailrace_cdc1' | chpasswd
su - db2inst1 <<'SCRIPT'
set -e
cat > control.asnclp <<'ASNCLP'
SET SERVER CAPTURE TO DB SHOP;
SET RUN SCRIPT NOW STOP ON SQL ERROR ON;
CREATE CONTROL TABLES FOR CAPTURE SERVER;
ASNCLP
asnclp -f control.asnclp
db2 -stvf /db2.sql
nohup asncap capture_server=SHOP capture_schema=ASN startmode=warmsi > asncap.out 2>&1 &
SCRIPT
touch /tmp/ready
