-- A folder has none of what these list.

CREATE TABLE pg_catalog.pg_am (oid INT, amname TEXT, amhandler TEXT, amtype TEXT);
CREATE TABLE pg_catalog.pg_attrdef (oid INT, adrelid INT, adnum INT2, adbin TEXT);
CREATE TABLE pg_catalog.pg_auth_members (oid INT, roleid INT, member INT, grantor INT, admin_option BOOL,
    inherit_option BOOL, set_option BOOL);
CREATE TABLE pg_catalog.pg_collation (oid INT, collname TEXT, collnamespace INT, collowner INT,
    collprovider TEXT, collisdeterministic BOOL, collencoding INT, collcollate TEXT, collctype TEXT,
    colllocale TEXT, collicurules TEXT, collversion TEXT);
CREATE TABLE pg_catalog.pg_constraint (oid INT, conname TEXT, connamespace INT, contype TEXT,
    condeferrable BOOL, condeferred BOOL, convalidated BOOL, conrelid INT, contypid INT, conindid INT,
    conparentid INT, confrelid INT, confupdtype TEXT, confdeltype TEXT, confmatchtype TEXT, conislocal BOOL,
    coninhcount INT2, connoinherit BOOL, conkey INT2[], confkey INT2[], conpfeqop INT[], conppeqop INT[],
    conffeqop INT[], confdelsetcols INT2[], conexclop INT[], conbin TEXT);
CREATE TABLE pg_catalog.pg_default_acl (oid INT, defaclrole INT, defaclnamespace INT, defaclobjtype TEXT,
    defaclacl TEXT[]);
CREATE TABLE pg_catalog.pg_description (objoid INT, classoid INT, objsubid INT, description TEXT);
CREATE TABLE pg_catalog.pg_enum (oid INT, enumtypid INT, enumsortorder FLOAT, enumlabel TEXT);
CREATE TABLE pg_catalog.pg_event_trigger (oid INT, evtname TEXT, evtevent TEXT, evtowner INT, evtfoid INT,
    evtenabled TEXT, evttags TEXT[]);
CREATE TABLE pg_catalog.pg_extension (oid INT, extname TEXT, extowner INT, extnamespace INT,
    extrelocatable BOOL, extversion TEXT, extconfig INT[], extcondition TEXT[]);
CREATE TABLE pg_catalog.pg_foreign_data_wrapper (oid INT, fdwname TEXT, fdwowner INT, fdwhandler INT,
    fdwvalidator INT, fdwacl TEXT[], fdwoptions TEXT[]);
CREATE TABLE pg_catalog.pg_foreign_server (oid INT, srvname TEXT, srvowner INT, srvfdw INT, srvtype TEXT,
    srvversion TEXT, srvacl TEXT[], srvoptions TEXT[]);
CREATE TABLE pg_catalog.pg_foreign_table (ftrelid INT, ftserver INT, ftoptions TEXT[]);
CREATE TABLE pg_catalog.pg_index (indexrelid INT, indrelid INT, indnatts INT2, indnkeyatts INT2,
    indisunique BOOL, indnullsnotdistinct BOOL, indisprimary BOOL, indisexclusion BOOL, indimmediate BOOL,
    indisclustered BOOL, indisvalid BOOL, indcheckxmin BOOL, indisready BOOL, indislive BOOL,
    indisreplident BOOL, indkey INT2[], indcollation INT[], indclass INT[], indoption INT2[], indexprs TEXT,
    indpred TEXT);
CREATE TABLE pg_catalog.pg_inherits (inhrelid INT, inhparent INT, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE pg_catalog.pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, tablespace TEXT,
    hasindexes BOOL, ispopulated BOOL, definition TEXT);
CREATE TABLE pg_catalog.pg_partitioned_table (partrelid INT, partstrat TEXT, partnatts INT2, partdefid INT,
    partattrs INT2[], partclass INT[], partcollation INT[], partexprs TEXT);
CREATE TABLE pg_catalog.pg_policy (oid INT, polname TEXT, polrelid INT, polcmd TEXT, polpermissive BOOL,
    polroles INT[], polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_catalog.pg_publication (oid INT, pubname TEXT, pubowner INT, puballtables BOOL, pubinsert BOOL,
    pubupdate BOOL, pubdelete BOOL, pubtruncate BOOL, pubviaroot BOOL);
CREATE TABLE pg_catalog.pg_publication_namespace (oid INT, pnpubid INT, pnnspid INT);
CREATE TABLE pg_catalog.pg_publication_rel (oid INT, prpubid INT, prrelid INT, prqual TEXT, prattrs INT2[]);
CREATE TABLE pg_catalog.pg_replication_slots (slot_name TEXT, plugin TEXT, slot_type TEXT, datoid INT,
    database TEXT, temporary BOOL, active BOOL, active_pid INT, xmin INT, catalog_xmin INT, restart_lsn TEXT,
    confirmed_flush_lsn TEXT, wal_status TEXT, safe_wal_size INT8, two_phase BOOL, inactive_since TIMESTAMPTZ,
    conflicting BOOL, invalidation_reason TEXT, failover BOOL, synced BOOL);
CREATE TABLE pg_catalog.pg_sequence (seqrelid INT, seqtypid INT, seqstart INT8, seqincrement INT8, seqmax INT8,
    seqmin INT8, seqcache INT8, seqcycle BOOL);
CREATE TABLE pg_catalog.pg_shdescription (objoid INT, classoid INT, description TEXT);
CREATE TABLE pg_catalog.pg_statistic_ext (oid INT, stxrelid INT, stxname TEXT, stxnamespace INT, stxowner INT,
    stxkeys INT2[], stxstattarget INT2, stxkind TEXT[], stxexprs TEXT);
CREATE TABLE pg_catalog.pg_subscription (oid INT, subdbid INT, subskiplsn TEXT, subname TEXT, subowner INT,
    subenabled BOOL, subbinary BOOL, substream TEXT, subtwophasestate TEXT, subdisableonerr BOOL,
    subpasswordrequired BOOL, subrunasowner BOOL, subfailover BOOL, subconninfo TEXT, subslotname TEXT,
    subsynccommit TEXT, subpublications TEXT[], suborigin TEXT);
CREATE TABLE pg_catalog.pg_trigger (oid INT, tgrelid INT, tgparentid INT, tgname TEXT, tgfoid INT, tgtype INT2,
    tgenabled TEXT, tgisinternal BOOL, tgconstrrelid INT, tgconstrindid INT, tgconstraint INT,
    tgdeferrable BOOL, tginitdeferred BOOL, tgnargs INT2, tgattr INT2[], tgargs BLOB, tgqual TEXT,
    tgoldtable TEXT, tgnewtable TEXT);
CREATE TABLE pg_catalog.pg_user_mapping (oid INT, umuser INT, umserver INT, umoptions TEXT[]);
