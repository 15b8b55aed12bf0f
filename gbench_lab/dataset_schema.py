"""The six tables: their columns in file order, each with its SQL type."""

from typing import Literal

# DOUBLE columns come out as whole numbers when every value is whole.
Kind = Literal["VARCHAR", "BIGINT", "DOUBLE", "DATE", "TIMESTAMP"]

SCHEMA: dict[str, dict[str, Kind]] = {
    "crm_accounts": {
        "Id": "VARCHAR",
        "Name": "VARCHAR",
        "Tier__c": "VARCHAR",
        "CustomerPriority__c": "VARCHAR",
        "SLA__c": "VARCHAR",
        "Industry": "VARCHAR",
        "Region__c": "VARCHAR",
        "ContractStatus__c": "VARCHAR",
        "ContractStartDate__c": "DATE",
        "ContractEndDate__c": "DATE",
        "AnnualContractValue__c": "DOUBLE",
        "ProductLine__c": "VARCHAR",
        "CreatedDate": "DATE",
        "BillingCountry": "VARCHAR",
        "NumberOfEmployees": "BIGINT",
        "Website": "VARCHAR",
        "AccountSource": "VARCHAR",
    },
    "crm_contacts": {
        "Id": "VARCHAR",
        "AccountId": "VARCHAR",
        "FirstName": "VARCHAR",
        "LastName": "VARCHAR",
        "Title": "VARCHAR",
        "Email": "VARCHAR",
    },
    "warehouse_dim_account": {
        "ACCOUNT_SK": "BIGINT",
        "CRM_ACCOUNT_ID": "VARCHAR",
        "ACCOUNT_NAME": "VARCHAR",
        "ACTIVE_SEATS": "BIGINT",
        "PLAN_CODE": "VARCHAR",
        "MONTHLY_JOBS_L90": "DOUBLE",
        "REGION_CODE": "VARCHAR",
    },
    "warehouse_telemetry_events": {
        "EVENT_SK": "BIGINT",
        "ACCOUNT_SK": "BIGINT",
        "EVENT_TYPE": "VARCHAR",
        "SESSION_COUNT": "BIGINT",
        "FEATURE_FLAG": "VARCHAR",
        "EVENT_TIMESTAMP": "TIMESTAMP",
        "INGESTED_AT": "TIMESTAMP",
        "APP_VERSION": "VARCHAR",
        "REGION_CODE": "VARCHAR",
    },
    "itsm_companies": {
        "sys_id": "VARCHAR",
        "name": "VARCHAR",
        "country": "VARCHAR",
        "account_manager": "VARCHAR",
    },
    "itsm_incidents": {
        "sys_id": "VARCHAR",
        "company_sys_id": "VARCHAR",
        "company_name": "VARCHAR",
        "state": "VARCHAR",
        "priority": "VARCHAR",
        "category": "VARCHAR",
        "short_description": "VARCHAR",
        "opened_at": "TIMESTAMP",
        "resolved_at": "TIMESTAMP",
        "assignment_group": "VARCHAR",
        "reopen_count": "BIGINT",
    },
}
